import { DownloadLink } from "@/components/download-link";
import { Alert } from "@/components/ui/alert";
import { ResultTable } from "@/features/results/result-table";
import { cn } from "@/lib/utils";

import type { Action } from "./use-action";

export function FileLinks({ names, basePath }: { names: string[]; basePath: string }) {
  return (
    <div className="flex flex-wrap gap-2 empty:hidden">
      {names.map((name) => (
        <DownloadLink key={name} href={`/api/v1/${basePath}/${encodeURIComponent(name)}`}>
          {name}
        </DownloadLink>
      ))}
    </div>
  );
}

/** The full, untruncated effect of approving the action. */
export function ActionPreview({ action: { id, preview, payload, status } }: { action: Action }) {
  const fields = Object.entries(preview.fields);
  const hasTable = /^\|.*\|$/m.test(preview.text);
  return (
    <>
      <div className="divide-y overflow-hidden rounded-xl border bg-card wrap-anywhere empty:hidden">
        {fields.length > 0 && (
          <dl className="grid grid-cols-[max-content_1fr] gap-x-4 gap-y-1.5 p-3">
            {fields.map(([name, value]) => (
              <div key={name} className="contents">
                <dt className="text-muted-foreground">{name}</dt>
                <dd className="whitespace-pre-wrap">{value}</dd>
              </div>
            ))}
          </dl>
        )}
        {preview.text && (
          <p className={cn("p-3 leading-6 whitespace-pre-wrap", hasTable && "font-mono text-[13px]")}>
            {preview.text}
          </p>
        )}
        {preview.columns.length > 0 && <ResultTable columns={preview.columns} rows={preview.rows} />}
      </div>
      {status === "pending" && <FileLinks names={preview.files} basePath={`actions/${id}/files`} />}
      {preview.warnings.map((warning) => (
        <Alert key={warning} tone="warning">
          {warning}
        </Alert>
      ))}
      <details>
        <summary className="w-fit text-[13px] text-muted-foreground">The whole payload</summary>
        <pre className="mt-2 rounded-xl bg-muted p-3 text-xs whitespace-pre-wrap wrap-anywhere">
          {JSON.stringify(payload, null, 2)}
        </pre>
      </details>
    </>
  );
}
