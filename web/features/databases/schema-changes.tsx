import { useQuery } from "@tanstack/react-query";

import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { Button } from "@/components/ui/button";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

import { buildSourceParams, type Source, SOURCE_SCOPES } from "./queries";

type Change = Schemas["SchemaChange"];

const formatName = ({ table, column }: Change) => (column ? `${table}.${column}` : table);

/** Renders nothing if no change is pending. The tabs show the error of an unreachable source. */
export function SchemaChanges({ source }: { source: Source }) {
  const { data: changes } = useQuery({
    queryKey: ["schema-changes", source.name],
    queryFn: () => unwrap(api.GET("/api/v1/sources/{name}/changes", buildSourceParams(source.name))),
  });
  const decide = useApiMutation(
    ({ selected, decision }: { selected: Change[]; decision: Schemas["SchemaDecision"]["decision"] }) =>
      api.POST("/api/v1/sources/{name}/changes", {
        ...buildSourceParams(source.name),
        body: { decisions: selected.map(({ table, column }) => ({ table, column, decision })) },
      }),
    { invalidates: SOURCE_SCOPES },
  );
  if (!changes?.length) return null;
  const pending = changes.filter(({ kind }) => kind === "new" || kind === "renamed");
  const renderButton = (label: "Accept" | "Hide", selected: Change[], subject: string) => (
    <Button
      variant="outline"
      size="sm"
      aria-label={`${label} ${subject}`}
      disabled={decide.isPending}
      onClick={() => decide.mutate({ selected, decision: label === "Hide" ? "hide" : "accept" })}
    >
      {selected.length > 1 ? `${label} ${subject}` : label}
    </Button>
  );
  return (
    <Section
      title="Schema changes to decide"
      description="This database has hidden or filtered data, and its schema has changed."
      actions={pending.length > 1 && renderButton("Accept", pending, "all new and renamed")}
    >
      <Rows>
        {changes.map((change) => (
          <Row
            key={`${change.kind} ${formatName(change)}`}
            title={formatName(change)}
            detail={change.description}
          >
            {change.kind !== "broken_filter" && renderButton("Accept", [change], formatName(change))}
            {pending.includes(change) && renderButton("Hide", [change], formatName(change))}
          </Row>
        ))}
      </Rows>
    </Section>
  );
}
