import { useState } from "react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { FormDialog } from "@/components/form";
import { Checkbox, Field, Input, Select } from "@/components/ui/input";
import { api, type Schemas } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";

function createDigest(getField: FieldGetter): Promise<unknown> {
  const body = { topic: getField("topic"), period: getField("period") as Schemas["Digest"]["period"] };
  if (!getField("repeats")) return api.POST("/api/v1/digests", { body });
  const start = getField("start") ? new Date(getField("start")).toISOString() : null;
  return api.POST("/api/v1/digest-schedules", { body: { ...body, start } });
}

export function NewDigestDialog({ disabled }: { disabled: boolean }) {
  const [period, setPeriod] = useState("week");
  const [repeats, setRepeats] = useState(false);
  return (
    <FormDialog
      title="Add a digest"
      submitLabel="Add"
      onSubmit={createDigest}
      invalidates={["digests"]}
      trigger={<AddOrEditButton noun="a digest" disabled={disabled} />}
    >
      <Field label="Topic">
        <Input name="topic" maxLength={200} required />
      </Field>
      <Field label="Covers">
        <Select name="period" value={period} onChange={({ target }) => setPeriod(target.value)}>
          {["day", "week", "month"].map((option) => (
            <option key={option} value={option}>
              The past {option}
            </option>
          ))}
        </Select>
      </Field>
      <Checkbox name="repeats" checked={repeats} onChange={({ target }) => setRepeats(target.checked)}>
        Make one every {period}
      </Checkbox>
      {repeats && (
        <Field label="First one" hint="Leave it empty to start now.">
          <Input name="start" type="datetime-local" />
        </Field>
      )}
    </FormDialog>
  );
}
