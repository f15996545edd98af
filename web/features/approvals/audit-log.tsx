import { ScrollText, X } from "lucide-react";
import { useState } from "react";

import { Code } from "@/components/code";
import { DownloadLink } from "@/components/download-link";
import { Row, Rows, ShowOlderButton } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { PAGE_SIZE, usePaginatedQuery } from "@/lib/api/use-paginated-query";
import { formatDateTime, humanizeName } from "@/lib/format";

type Entry = Schemas["AuditEntry"];

export function AuditLog() {
  const [action_id, setActionId] = useState<string | null>(null);
  const log = usePaginatedQuery<Entry>(["actions", "audit", action_id], (previousRows) => {
    const query = { action_id, newest_first: true, before: previousRows.at(-1)?.id, limit: PAGE_SIZE };
    return unwrap(api.GET("/api/v1/audit", { params: { query } }));
  });
  return (
    <Section
      title="Audit log"
      description="Who proposed, decided, shared and changed what, newest first. No entry can be changed or deleted."
      actions={
        <>
          {action_id && (
            <Button variant="outline" size="sm" onClick={() => setActionId(null)}>
              <X /> Show every action
            </Button>
          )}
          <DownloadLink href="/api/v1/audit/export?format=csv">CSV</DownloadLink>
          <DownloadLink href="/api/v1/audit/export?format=jsonl">JSON Lines</DownloadLink>
        </>
      }
    >
      <QueryBoundary
        query={log}
        empty={<EmptyState icon={ScrollText} title="Nothing has been recorded yet" />}
      >
        {(entries) => (
          <Rows>
            {entries.map((entry) => (
              <EntryRow key={entry.id} entry={entry} onFilterByAction={setActionId} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
      <ShowOlderButton query={log} />
    </Section>
  );
}

function EntryRow({ entry, onFilterByAction }: { entry: Entry; onFilterByAction: (action: string) => void }) {
  const { at, event, actor_name, action_id, version, detail } = entry;
  const summary = [
    detail.summary,
    detail.outcome,
    detail.holder && `${detail.kind} ${detail.name}, for ${detail.holder}`,
    detail.name,
    Array.isArray(detail.names) && detail.names.join(", "),
  ].find((value) => typeof value === "string");
  return (
    <Row
      title={
        <>
          <strong className="font-medium">{humanizeName(event)}</strong>{" "}
          <span className="font-normal text-muted-foreground">
            by {actor_name} · {formatDateTime(at)}
          </span>
        </>
      }
      detail={
        Object.keys(detail).length > 0 && (
          <details>
            <summary>{summary ?? "Details"}</summary>
            <Code>{JSON.stringify(detail, null, 2)}</Code>
          </details>
        )
      }
    >
      {action_id && (
        <button
          type="button"
          title="Show only this action"
          className="font-mono text-xs text-primary hover:underline"
          onClick={() => onFilterByAction(action_id)}
        >
          {action_id.slice(-8)} v{version}
        </button>
      )}
    </Row>
  );
}
