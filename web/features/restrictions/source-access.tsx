import { Pencil, Plus } from "lucide-react";
import { useState } from "react";

import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { Alert } from "@/components/ui/alert";
import { Button, IconButton } from "@/components/ui/button";
import { formatGrantees, type Grant, useGrants } from "@/features/sharing/grants";
import { api, type Schemas } from "@/lib/api/client";
import { useMe } from "@/lib/session";

import { RestrictionDialog } from "./restriction-dialog";
import { ViewAs } from "./view-as";

export function SourceAccess({ source, tables }: { source: string; tables: Schemas["TableOutline"][] }) {
  const isAdmin = useMe().is_admin;
  const grants = useGrants([{ kind: "database", name: source }]) ?? [];
  const [edited, setEdited] = useState<{ grant?: Grant }>();
  const unrestricted = grants.filter((grant) => !grant.tables);
  return (
    <div className="flex min-w-0 flex-col gap-8">
      <Section
        title="Grants"
        description="A restricted grant covers chosen tables, and can hide columns and filter rows."
        actions={
          <Button size="sm" onClick={() => setEdited({})}>
            <Plus /> Restricted grant
          </Button>
        }
      >
        {unrestricted.length > 0 && unrestricted.length < grants.length && (
          <Alert tone="warning">
            Grants add up: no restriction applies to {formatGrantees(unrestricted)}.
          </Alert>
        )}
        {grants.length === 0 ? (
          <p className="text-muted-foreground">There is none yet.</p>
        ) : (
          <Rows>
            {grants.map((grant) => (
              <Row key={grant.id} title={grant.holder} detail={<RuleList tables={grant.tables} />}>
                <IconButton label={`Edit access for ${grant.holder}`} onClick={() => setEdited({ grant })}>
                  <Pencil />
                </IconButton>
                <RemoveButton
                  verb="Revoke"
                  subject={`access for ${grant.holder}`}
                  warning="Their answers that needed it are withheld."
                  onRemove={() =>
                    api.DELETE("/api/v1/grants/{grant_id}", { params: { path: { grant_id: grant.id } } })
                  }
                  invalidates={["grants", "actions"]}
                />
              </Row>
            ))}
          </Rows>
        )}
      </Section>
      {isAdmin && <ViewAs source={source} />}
      {edited && (
        <RestrictionDialog
          source={source}
          tables={tables}
          grant={edited.grant}
          onClose={() => setEdited(undefined)}
        />
      )}
    </div>
  );
}

function RuleList({ tables }: Pick<Grant, "tables">) {
  if (!tables) return "The whole database";
  return Object.entries(tables).map(([name, { hidden_columns, row_filter }]) => (
    <p key={name}>
      {name}
      {hidden_columns.length > 0 && ` without ${hidden_columns.join(", ")}`}
      {row_filter && (
        <>
          {" "}
          where <code>{row_filter}</code>
        </>
      )}
    </p>
  ));
}
