import { Pencil, Plus } from "lucide-react";
import { useState } from "react";

import { FormDialog } from "@/components/form";
import { Button, IconButton } from "@/components/ui/button";
import { Field, Input, Select } from "@/components/ui/input";
import { api } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";

import { type Connector, CONNECTOR_KINDS } from "./connector-kinds";

type Kind = Connector["kind"];

const readEditableFields = (getField: FieldGetter) => ({
  username: getField("username").trim() || null,
  secret: getField("secret") || null,
  interval_minutes: Number(getField("interval_minutes")),
});

export function NewConnectorDialog() {
  const [kind, setKind] = useState<Kind>("confluence");
  const { exampleUrl, scope } = CONNECTOR_KINDS[kind];
  return (
    <FormDialog
      title="Connect a wiki or drive"
      submitLabel="Connect"
      onSubmit={(getField) =>
        api.POST("/api/v1/connectors", {
          body: {
            kind,
            name: getField("name"),
            url: getField("url"),
            scope: getField("scope").trim() || null,
            region: kind === "s3" ? getField("region").trim() || null : null,
            ...readEditableFields(getField),
          },
        })
      }
      invalidates={["connectors"]}
      trigger={
        <Button variant="outline">
          <Plus /> Connect a wiki or drive
        </Button>
      }
    >
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="Kind">
          <Select value={kind} onChange={(event) => setKind(event.target.value as Kind)}>
            {Object.entries(CONNECTOR_KINDS).map(([value, { label }]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </Select>
        </Field>
        <Field label="New collection">
          <Input name="name" required />
        </Field>
      </div>
      <Field label="URL">
        <Input name="url" type="url" placeholder={exampleUrl} required />
      </Field>
      <Field label={scope.label} hint={scope.hint}>
        <Input name="scope" required={scope.required} />
      </Field>
      {kind === "s3" && (
        <Field label="Region">
          <Input name="region" placeholder="us-east-1" />
        </Field>
      )}
      <EditableFields kind={kind} />
    </FormDialog>
  );
}

export function EditConnectorDialog({ connector }: { connector: Connector }) {
  const { name, kind, username } = connector;
  return (
    <FormDialog
      title={`Edit ${name}`}
      onSubmit={(getField) => {
        const body = readEditableFields(getField);
        if (body.username === username) body.username = null; // unchanged, so no connection test is needed
        return api.PATCH("/api/v1/connectors/{name}", { params: { path: { name } }, body });
      }}
      invalidates={["connectors"]}
      trigger={
        <IconButton label={`Edit ${name}`}>
          <Pencil />
        </IconButton>
      }
    >
      <EditableFields kind={kind} connector={connector} />
    </FormDialog>
  );
}

function EditableFields({ kind, connector }: { kind: Kind; connector?: Connector }) {
  const { username, secretLabel } = CONNECTOR_KINDS[kind];
  return (
    <>
      <Field label={username.label} hint={connector ? undefined : username.hint}>
        <Input name="username" autoComplete="off" defaultValue={connector?.username ?? ""} />
      </Field>
      <Field label={secretLabel} hint={connector?.has_secret ? "Leave it empty to keep it." : undefined}>
        <Input name="secret" type="password" autoComplete="new-password" />
      </Field>
      <Field label="Minutes between syncs">
        <Input
          name="interval_minutes"
          type="number"
          min={1}
          defaultValue={connector?.interval_minutes ?? 60}
          required
        />
      </Field>
    </>
  );
}
