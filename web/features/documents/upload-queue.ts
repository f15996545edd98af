/** The upload queue. It lives outside React so that it continues across navigation. */
import { create } from "zustand";

import { ApiError, uploadDocument } from "@/lib/api/client";

export type Upload = { file: File; path: string; collection: string; ifExists?: "replace" | "keep_both" };
export type UploadFailure = Upload & { reason: string; isConflict: boolean };

type UploadState = { queue: Upload[]; sentCount: number; failures: UploadFailure[] };

export const useUploads = create<UploadState>(() => ({ queue: [], sentCount: 0, failures: [] }));

const confirmUnload = (event: Event) => event.preventDefault();

export async function enqueueUploads(uploads: Upload[], onSent: () => void) {
  const { queue } = useUploads.getState();
  useUploads.setState({ queue: [...queue, ...uploads], ...(!queue.length && { sentCount: 0 }) });
  if (queue.length) return; // the loop below is already running
  addEventListener("beforeunload", confirmUnload);
  for (let next: Upload | undefined; (next = useUploads.getState().queue[0]);) {
    const newFailures = await sendUpload(next);
    useUploads.setState(({ queue, sentCount, failures }) => ({
      queue: queue.slice(1),
      sentCount: sentCount + 1,
      failures: [...failures, ...newFailures],
    }));
    onSent();
  }
  removeEventListener("beforeunload", confirmUnload);
}

/** Clears the queue, except for the upload in flight. */
export const stopUploads = () => useUploads.setState(({ queue }) => ({ queue: queue.slice(0, 1) }));

export const dismissFailures = (dismissed: UploadFailure[]) =>
  useUploads.setState(({ failures }) => ({
    failures: failures.filter((failure) => !dismissed.includes(failure)),
  }));

function sendUpload({ file, path, collection, ifExists }: Upload): Promise<UploadFailure[]> {
  // `origin` distinguishes files with the same name in different directories.
  const origin = path.includes("/") ? `${collection}/${path}` : undefined;
  return uploadDocument(file, { collection, origin, if_exists: ifExists ?? "fail" }).then(
    () => [],
    (error: Error) => {
      const isConflict = error instanceof ApiError && error.status === 409;
      return [{ file, path, collection, ifExists, reason: error.message, isConflict }];
    },
  );
}
