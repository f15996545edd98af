import { useQuery } from "@tanstack/react-query";
import { Database } from "lucide-react";

import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { buildSourceParams, type Source, SOURCE_KIND_LABELS } from "@/features/databases/queries";
import { api } from "@/lib/api/client";
import { sourcesQuery } from "@/lib/api/queries";
import { useApiMutation } from "@/lib/api/use-api-mutation";

export function WritableSources() {
  const query = useQuery({
    ...sourcesQuery(),
    select: (sources) => sources.filter(({ kind }) => kind !== "duckdb" && kind !== "spreadsheet"),
  });
  return (
    <Section
      title="Writable sources"
      description="Questions only ever read. In a writable source, an approved action can insert, update or delete rows."
    >
      <QueryBoundary
        query={query}
        empty={
          <EmptyState
            icon={Database}
            title="No source can be made writable"
            description="Only PostgreSQL, MySQL, MariaDB and SQLite can."
          />
        }
      >
        {(sources) => (
          <Rows>
            {sources.map((source) => (
              <SourceRow key={source.name} {...source} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function SourceRow({ name, kind, writable }: Source) {
  const toggle = useApiMutation(
    () => api.PATCH("/api/v1/sources/{name}", { ...buildSourceParams(name), body: { writable: !writable } }),
    { invalidates: ["sources"] },
  );
  return (
    <Row title={name} detail={SOURCE_KIND_LABELS[kind]}>
      <Badge tone={writable ? "warning" : "neutral"}>
        {writable ? "Writable with approval" : "Read-only"}
      </Badge>
      {writable ? (
        <Button
          variant="outline"
          size="sm"
          aria-label={`Make read-only: ${name}`}
          busy={toggle.isPending}
          onClick={() => toggle.mutate()}
        >
          Make read-only
        </Button>
      ) : (
        <ConfirmDialog
          title={`Allow writes to ${name}?`}
          description="Each change shows the rows that it would touch and waits for approval. Once made, it cannot be undone from here."
          confirmLabel="Allow"
          onConfirm={() => toggle.mutate()}
        >
          <Button variant="outline" size="sm" aria-label={`Allow writes to ${name}`} busy={toggle.isPending}>
            Allow writes
          </Button>
        </ConfirmDialog>
      )}
    </Row>
  );
}
