import { useQuery } from "@tanstack/react-query";
import { KeyRound } from "lucide-react";
import { useState } from "react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { CopyableText } from "@/components/copy";
import { FormDialog } from "@/components/form";
import { RelativeTime, RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { QueryBoundary } from "@/components/states";
import { Checkbox, Field, Fieldset, Input, Select } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";
import { formatRelativeTime } from "@/lib/format";
import { useMe } from "@/lib/session";

type Scope = Schemas["NewToken"]["scopes"][number];

const SCOPES: Record<Scope, string> = {
  read: "Search documents and query databases",
  ask: "Ask questions, and read your conversations",
  upload: "Add and remove documents",
  propose: "Propose actions",
  approve: "Approve and reject actions",
  metrics: "Read the server's metrics",
  full: "Everything that you can do",
};
const DEFAULT_SCOPES: Scope[] = ["read", "ask"];
const EXPIRY_DAYS = [7, 30, 90, 365];

export function OwnTokens() {
  return (
    <Section
      title="API tokens"
      description="A token lets a script or another app act as you. It sees only what you can see."
      actions={<NewTokenDialog />}
    >
      <Tokens />
    </Section>
  );
}

function NewTokenDialog() {
  const { is_admin } = useMe();
  const [isFullScope, setFullScope] = useState(false);
  const availableScopes = (Object.keys(SCOPES) as Scope[]).filter((scope) => is_admin || scope !== "metrics");
  async function createToken(getField: FieldGetter) {
    const scopes = availableScopes.filter(getField);
    if (!scopes.length) throw new Error("Tick at least one thing that it may do.");
    const body = { name: getField("name"), scopes, days: Number(getField("days")) };
    return unwrap(api.POST("/api/v1/tokens", { body }));
  }
  return (
    <FormDialog
      title="Add a token"
      submitLabel="Create"
      trigger={<AddOrEditButton noun="a token" onClick={() => setFullScope(false)} />}
      onSubmit={createToken}
      invalidates={["tokens"]}
      renderResult={({ token }) => (
        <>
          <p>Copy it now, and keep it as you would a password. It is not shown again.</p>
          <CopyableText subject="the token" text={token} autoFocus />
        </>
      )}
    >
      <Field label="What it is for">
        <Input name="name" placeholder="Weekly report" maxLength={100} autoComplete="off" required />
      </Field>
      <Fieldset legend="It may">
        {availableScopes.map((scope) => (
          <Checkbox
            key={scope}
            name={scope}
            defaultChecked={DEFAULT_SCOPES.includes(scope)}
            disabled={isFullScope && scope !== "full"}
            onChange={({ target }) => scope === "full" && setFullScope(target.checked)}
          >
            <span className="flex-1">{SCOPES[scope]}</span>
            <code className="text-xs text-muted-foreground">{scope}</code>
          </Checkbox>
        ))}
      </Fieldset>
      <Field label="It works for">
        <Select name="days" defaultValue={90}>
          {EXPIRY_DAYS.map((days) => (
            <option key={days} value={days}>
              {days} days
            </option>
          ))}
        </Select>
      </Field>
    </FormDialog>
  );
}

/** Lists the entries of the user with ID `person` (admins only), or of the current user by default. */
export function Tokens({ person }: { person?: string }) {
  const query = useQuery({
    queryKey: ["tokens", person],
    queryFn: () => unwrap(api.GET("/api/v1/tokens", { params: { query: { person } } })),
  });
  return (
    <QueryBoundary query={query} empty={<p className="text-muted-foreground">No tokens.</p>}>
      {(tokens) => (
        <Rows>
          {tokens.map(({ id, name, scopes, used_at, expires_at }) => (
            <Row
              key={id}
              leading={<KeyRound className="text-muted-foreground" />}
              title={name}
              detail={
                <>
                  {scopes.join(", ")} · {used_at ? `last used ${formatRelativeTime(used_at)}` : "never used"}{" "}
                  · expires <RelativeTime timestamp={expires_at} />
                </>
              }
            >
              <RemoveButton
                verb="Revoke"
                subject={name}
                warning="Whatever uses it will stop working at once."
                onRemove={() =>
                  api.DELETE("/api/v1/tokens/{token_id}", { params: { path: { token_id: id } } })
                }
                invalidates={["tokens"]}
              />
            </Row>
          ))}
        </Rows>
      )}
    </QueryBoundary>
  );
}
