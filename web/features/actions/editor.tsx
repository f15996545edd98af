import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { ErrorAlert } from "@/components/states";
import { Button } from "@/components/ui/button";
import { DialogFooter, useUnsavedChanges } from "@/components/ui/dialog";
import { Field, Input, Textarea } from "@/components/ui/input";
import { api, unwrap } from "@/lib/api/client";
import { splitList } from "@/lib/form-values";
import { humanizeName } from "@/lib/format";

import type { Action } from "./use-action";

type FieldKind = "line" | "text" | "list" | "json";

function getFieldKind(name: string, value: unknown): FieldKind {
  if (typeof value === "string") return ["body", "content", "sql"].includes(name) ? "text" : "line";
  return Array.isArray(value) && value.every((item) => typeof item === "string") ? "list" : "json";
}

const serializeField = (fieldKind: FieldKind, value: unknown) =>
  fieldKind === "json"
    ? JSON.stringify(value, null, 2)
    : Array.isArray(value)
      ? value.join(", ")
      : String(value);

function parseField(name: string, fieldKind: FieldKind, text: string): unknown {
  if (fieldKind === "list") return splitList(text, /[,;]/);
  if (fieldKind !== "json") return text;
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`${humanizeName(name)} is not valid JSON. ${(error as Error).message}`, { cause: error });
  }
}

/** A stored payload omits empty lists, but an email's `cc` and `bcc` must still be editable. */
const getEditableFields = ({ kind, payload }: Action): Record<string, unknown> =>
  kind === "email" ? { to: [], cc: [], bcc: [], ...payload } : payload;

type Props = { action: Action; onSaved: (action: Action) => void; onCancel: () => void };

/** Saving creates a new version with a new preview, which still requires approval. */
export function ActionEditor({ action, onSaved, onCancel }: Props) {
  // Captures the initial `version`, so that the server rejects a save over a concurrent edit.
  const [{ id, version, payload }] = useState({ ...action, payload: getEditableFields(action) });
  const [changes, setChanges] = useState<Record<string, string>>({});
  useUnsavedChanges(Object.keys(changes).length > 0);
  const save = useMutation({
    mutationFn: async () => {
      const fields = Object.entries(changes).map(([name, text]) => [
        name,
        parseField(name, getFieldKind(name, payload[name]), text),
      ]);
      const body = { version, payload: Object.fromEntries(fields) };
      return unwrap(api.PATCH("/api/v1/actions/{action_id}", { params: { path: { action_id: id } }, body }));
    },
    onSuccess: onSaved,
    meta: { inline: true },
  });
  const fields = Object.entries(payload).filter(([, value]) => value !== null);
  return (
    <form className="grid gap-4" action={() => save.mutate()}>
      {fields.map(([name, value], index) => {
        const fieldKind = getFieldKind(name, value);
        const Control = fieldKind === "line" || fieldKind === "list" ? Input : Textarea;
        return (
          <Field
            key={name}
            label={name === "sql" ? "SQL" : humanizeName(name)}
            hint={fieldKind === "list" && "Separated by commas."}
          >
            <Control
              autoFocus={index === 0}
              className={fieldKind === "json" || name === "sql" ? "font-mono" : undefined}
              value={changes[name] ?? serializeField(fieldKind, value)}
              onChange={({ target }) => setChanges({ ...changes, [name]: target.value })}
            />
          </Field>
        );
      })}
      {save.error && <ErrorAlert error={save.error} />}
      <DialogFooter>
        <Button variant="outline" onClick={onCancel}>
          Cancel
        </Button>
        <Button type="submit" busy={save.isPending} disabled={!Object.keys(changes).length}>
          Save and preview
        </Button>
      </DialogFooter>
    </form>
  );
}
