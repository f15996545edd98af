"use client";

import { Upload } from "lucide-react";
import { type ChangeEvent, type DragEvent, useRef, useState } from "react";
import { toast } from "sonner";

import { Button } from "@/components/ui/button";
import { cn } from "@/lib/utils";

/** `path` is relative and includes any dropped directories. */
export type DroppedFile = { file: File; path: string };

const isHidden = (path: string) => /(^|\/)(\.|~\$)/.test(path);

async function collectFiles(entry: FileSystemEntry): Promise<DroppedFile[]> {
  if (isHidden(entry.name)) return [];
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const droppedFiles: DroppedFile[] = [];
  // `readEntries` returns one batch per call.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (!batch.length) return droppedFiles;
    droppedFiles.push(...(await Promise.all(batch.map(collectFiles))).flat());
  }
}

const toDroppedFiles = (files: Iterable<File>) =>
  Array.from(files, (file) => ({ file, path: file.webkitRelativePath || file.name })).filter(
    ({ path }) => !isHidden(path),
  );

/**
 * Returns the files of an `<input type="file">` and resets it, so that the same files can be selected again.
 */
export function takeSelectedFiles({ target }: ChangeEvent<HTMLInputElement>) {
  const files = toDroppedFiles(target.files ?? []);
  target.value = "";
  return files;
}

/** Spread `handlers` on the drop target. */
export function useFileDrop(onFiles: (files: DroppedFile[]) => void) {
  const [isDragOver, setDragOver] = useState(false);
  const hasFiles = (event: DragEvent) => event.dataTransfer.types.includes("Files");
  const handlers = {
    onDragOver(event: DragEvent) {
      if (!hasFiles(event)) return;
      event.preventDefault();
      setDragOver(true);
    },
    onDragLeave: () => setDragOver(false),
    onDrop(event: DragEvent) {
      if (!hasFiles(event)) return;
      event.preventDefault();
      event.stopPropagation();
      setDragOver(false);
      const entries = Array.from(event.dataTransfer.items).flatMap((item) => item.webkitGetAsEntry() ?? []);
      if (!entries.length) return onFiles(toDroppedFiles(event.dataTransfer.files));
      Promise.all(entries.map(collectFiles)).then(
        (droppedFiles) => onFiles(droppedFiles.flat()),
        (error: Error) => toast.error(`The files could not be opened. ${error.message}`),
      );
    },
  };
  return { isDragOver, handlers };
}

export function DropZone({
  onFiles,
  className,
}: {
  onFiles: (files: DroppedFile[]) => void;
  className?: string;
}) {
  const { isDragOver, handlers } = useFileDrop(onFiles);
  const files = useRef<HTMLInputElement>(null);
  const directoryInput = useRef<HTMLInputElement>(null);
  const inputProps = {
    type: "file",
    hidden: true,
    onChange: (event: ChangeEvent<HTMLInputElement>) => onFiles(takeSelectedFiles(event)),
  };
  return (
    <div
      {...handlers}
      className={cn(
        "flex flex-col items-center gap-1 rounded-xl border border-dashed border-input p-6 text-center",
        isDragOver && "border-primary bg-primary/5",
        className,
      )}
    >
      <Upload className="mb-1 size-5 text-primary" />
      <p className="font-medium">Drop files or folders here</p>
      <p className="text-[13px] text-muted-foreground">
        PDF, Word, PowerPoint, spreadsheets, text, e-books, email, scans and ZIP archives
      </p>
      <div className="mt-2 flex flex-wrap justify-center gap-2">
        <Button variant="outline" size="sm" onClick={() => files.current?.click()}>
          Choose files
        </Button>
        <Button variant="outline" size="sm" onClick={() => directoryInput.current?.click()}>
          Choose a folder
        </Button>
      </div>
      <input ref={files} aria-label="Files" multiple {...inputProps} />
      <input ref={directoryInput} aria-label="Folder" {...{ webkitdirectory: "" }} {...inputProps} />
    </div>
  );
}
