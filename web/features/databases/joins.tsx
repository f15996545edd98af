import { useQuery } from "@tanstack/react-query";
import { Link2 } from "lucide-react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { FormDialog } from "@/components/form";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Field, Select, Textarea } from "@/components/ui/input";
import { useApiMutation } from "@/lib/api/use-api-mutation";

import {
  catalogQuery,
  quoteSqlName,
  replaceItem,
  type Source,
  SOURCE_SCOPES,
  type TeachingProps,
  updateTeaching,
} from "./queries";

const saveJoin = ({ name }: Source, oldCondition?: string, condition?: string) =>
  updateTeaching(name, (saved) => ({ joins: replaceItem(saved.joins, oldCondition, condition) }));

export function Joins({ source, teaching }: TeachingProps) {
  const discoveredJoins = useQuery({
    ...catalogQuery(source),
    select: ({ joins }) => joins.filter(({ origin }) => origin !== "taught"),
  });
  const prefer = useApiMutation((condition: string) => saveJoin(source, undefined, condition), {
    invalidates: SOURCE_SCOPES,
  });
  return (
    <>
      <Section
        title="Preferred joins"
        description="Used before any other way to link two tables."
        actions={<NewJoinDialog source={source} />}
      >
        {teaching.joins.length ? (
          <Rows>
            {teaching.joins.map((condition, index) => (
              <Row key={index} title={<Condition>{condition}</Condition>}>
                <FormDialog
                  title="Edit the join"
                  trigger={<AddOrEditButton noun="a join" existingName={condition} />}
                  onSubmit={(getField) => saveJoin(source, condition, getField("condition").trim())}
                  invalidates={SOURCE_SCOPES}
                >
                  <Field label="Condition" hint="For a key of several columns, put AND between the pairs.">
                    <Textarea
                      name="condition"
                      defaultValue={condition}
                      className="font-mono"
                      spellCheck={false}
                      required
                    />
                  </Field>
                </FormDialog>
                <RemoveButton
                  subject="this join"
                  warning={`${condition} will no longer be preferred.`}
                  onRemove={() => saveJoin(source, condition)}
                  invalidates={SOURCE_SCOPES}
                />
              </Row>
            ))}
          </Rows>
        ) : (
          <EmptyState
            icon={Link2}
            title="No preferred joins"
            description="Add one where a link is missing below, or where two tables are linked in more than one way."
          />
        )}
      </Section>
      <Section title="Found in the database">
        <QueryBoundary
          query={discoveredJoins}
          empty={<p className="text-muted-foreground">No other join is declared or could be inferred.</p>}
        >
          {(joins) => (
            <Rows>
              {joins.map(({ condition, origin }) => (
                <Row key={condition} title={<Condition>{condition}</Condition>}>
                  <Badge>{origin === "declared" ? "Foreign key" : "Inferred"}</Badge>
                  <Button
                    variant="outline"
                    size="sm"
                    aria-label={`Prefer ${condition}`}
                    busy={prefer.isPending && prefer.variables === condition}
                    onClick={() => prefer.mutate(condition)}
                  >
                    Prefer
                  </Button>
                </Row>
              ))}
            </Rows>
          )}
        </QueryBoundary>
      </Section>
    </>
  );
}

function Condition({ children }: { children: string }) {
  return <code className="text-[13px] font-normal">{children}</code>;
}

function NewJoinDialog({ source }: { source: Source }) {
  const tables = useQuery(catalogQuery(source)).data?.tables ?? [];
  const options = tables.flatMap((table) =>
    table.columns
      .filter(({ hidden }) => !hidden)
      .map(({ name }) => {
        const value = quoteSqlName(source, table.name, name);
        return (
          <option key={value} value={value}>
            {table.name}.{name}
          </option>
        );
      }),
  );
  return (
    <FormDialog
      title="Add a join"
      trigger={<AddOrEditButton noun="a join" />}
      onSubmit={(getField) => saveJoin(source, undefined, `${getField("Column")} = ${getField("Matches")}`)}
      invalidates={SOURCE_SCOPES}
    >
      {["Column", "Matches"].map((side) => (
        <Field key={side} label={side}>
          <Select name={side} required>
            <option value="">Choose a column</option>
            {options}
          </Select>
        </Field>
      ))}
    </FormDialog>
  );
}
