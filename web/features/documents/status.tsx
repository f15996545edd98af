import { Badge, type Tone } from "@/components/ui/badge";
import { Progress } from "@/components/ui/progress";
import { formatCount, formatPercent } from "@/lib/format";

import type { Document } from "./queries";

const STATUS_STYLES: Record<Document["status"], [string, Tone]> = {
  pending: ["Queued", "neutral"],
  reading: ["Reading", "info"],
  searchable: ["Indexing", "info"],
  complete: ["Ready", "success"],
  failed: ["Failed", "danger"],
};

const hasProgress = (status: Document["status"]) => status === "reading" || status === "searchable";

export function DocumentStatus({ document: { status, progress } }: { document: Document }) {
  const [label, tone] = STATUS_STYLES[status];
  return <Badge tone={tone}>{hasProgress(status) ? `${label} ${formatPercent(progress)}` : label}</Badge>;
}

/** Ingestion progress, error and warnings. */
export function DocumentStatusDetails({
  document: { name, status, progress, error, warnings },
}: {
  document: Document;
}) {
  return (
    <>
      {status === "searchable" && !error && <p>Already found by its words. Search by meaning follows.</p>}
      {hasProgress(status) && !error && (
        <Progress label={name} value={progress} className="mt-1.5 max-w-64" />
      )}
      {error && (
        <p className={status === "failed" ? "mt-1 text-destructive" : "mt-1 text-warning"}>{error}</p>
      )}
      {warnings.length > 0 && (
        <details className="mt-1">
          <summary className="text-warning">{formatCount(warnings.length, "warning")}</summary>
          {warnings.map((warning, index) => (
            <p key={index}>{warning}</p>
          ))}
        </details>
      )}
    </>
  );
}
