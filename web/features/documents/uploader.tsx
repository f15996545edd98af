import { useQueryClient } from "@tanstack/react-query";

import { DropZone } from "@/components/drop-zone";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { Progress } from "@/components/ui/progress";
import { invalidateScopes } from "@/lib/api/query-keys";
import { formatBytes, formatCount } from "@/lib/format";

import { DOCUMENT_SCOPES } from "./queries";
import { dismissFailures, enqueueUploads, stopUploads, type Upload, useUploads } from "./upload-queue";

const MAX_LISTED_FAILURES = 50;
// A single-line drop zone, which leaves more height for the list.
const COMPACT_CLASSES = "flex-row flex-wrap gap-2.5 px-4 py-3 *:m-0 [&>div]:sm:ml-auto [&>p+p]:hidden";

export function useUpload() {
  const client = useQueryClient();
  const invalidateQueries = () => {
    // While uploads remain queued, do not restart a refetch that is in flight.
    const cancelRefetch = !useUploads.getState().queue.length;
    void invalidateScopes(client, DOCUMENT_SCOPES, { cancelRefetch });
  };
  return (uploads: Upload[]) => void enqueueUploads(uploads, invalidateQueries);
}

export function Uploader({ collection, compact }: { collection: string; compact: boolean }) {
  const addUploads = useUpload();
  return (
    <>
      <DropZone
        className={compact ? COMPACT_CLASSES : undefined}
        onFiles={(files) => addUploads(files.map((upload) => ({ ...upload, collection })))}
      />
      <UploadStatus />
    </>
  );
}

export function UploadStatus() {
  const addUploads = useUpload();
  const { queue, sentCount, failures } = useUploads();
  const errors = failures.filter(({ isConflict }) => !isConflict);
  const conflicts = failures.filter(({ isConflict }) => isConflict);
  const resolveConflicts = (ifExists: Upload["ifExists"]) => {
    dismissFailures(conflicts);
    addUploads(conflicts.map((upload) => ({ ...upload, ifExists })));
  };
  const [current] = queue;
  return (
    <>
      {current && (
        <Card className="flex items-center gap-4">
          <div className="grid min-w-0 flex-1 gap-2">
            <p className="truncate">
              Uploading {sentCount + 1} of {sentCount + queue.length}: {current.path} (
              {formatBytes(current.file.size)})
            </p>
            <Progress label="Upload" value={sentCount ? sentCount / (sentCount + queue.length) : undefined} />
          </div>
          {queue.length > 1 && (
            <Button variant="outline" size="sm" onClick={stopUploads}>
              Stop
            </Button>
          )}
        </Card>
      )}
      {conflicts.length > 0 && (
        <Alert
          tone="warning"
          title={`${formatCount(conflicts.length, "file has", "files have")} the name of an existing document`}
        >
          <ul className="grid max-h-48 gap-1 overflow-y-auto">
            {conflicts.map(({ path }, index) => (
              <li key={index}>{path}</li>
            ))}
          </ul>
          <p className="mt-1">The contents differ. Replacing deletes the existing version.</p>
          <div className="mt-2 flex flex-wrap gap-2">
            <Button variant="outline" size="sm" onClick={() => resolveConflicts("replace")}>
              Replace
            </Button>
            <Button variant="outline" size="sm" onClick={() => resolveConflicts("keep_both")}>
              Keep both
            </Button>
            <Button variant="outline" size="sm" onClick={() => dismissFailures(conflicts)}>
              Skip
            </Button>
          </div>
        </Alert>
      )}
      {errors.length > 0 && (
        <Alert tone="danger" title={`${formatCount(errors.length, "file was", "files were")} not added`}>
          <ul className="grid gap-1">
            {errors.slice(0, MAX_LISTED_FAILURES).map(({ path, reason }, index) => (
              <li key={index}>
                {!reason.includes(path) && `${path}: `}
                {reason}
              </li>
            ))}
            {errors.length > MAX_LISTED_FAILURES && <li>And {errors.length - MAX_LISTED_FAILURES} more.</li>}
          </ul>
          <div className="mt-2 flex gap-2">
            <Button
              variant="outline"
              size="sm"
              onClick={() => {
                dismissFailures(errors);
                addUploads(errors);
              }}
            >
              Try again
            </Button>
            <Button variant="outline" size="sm" onClick={() => dismissFailures(errors)}>
              Dismiss
            </Button>
          </div>
        </Alert>
      )}
    </>
  );
}
