import { EmailInput, Field, Fieldset, Input } from "@/components/ui/input";
import type { Schemas } from "@/lib/api/client";
import { humanizeName } from "@/lib/format";

import { type Role, ROLE_DESCRIPTIONS } from "./queries";

export function NameAndEmailFields({ person }: { person?: Schemas["Colleague"] }) {
  return (
    <div className="grid gap-4 sm:grid-cols-2">
      <Field label="Name">
        <Input name="name" defaultValue={person?.name} maxLength={100} autoComplete="off" required />
      </Field>
      <Field label="Email address">
        <EmailInput defaultValue={person?.email ?? ""} autoComplete="off" />
      </Field>
    </div>
  );
}

export function RoleField({ role = "member" }: { role?: Role }) {
  return (
    <Fieldset legend="Role">
      {Object.entries(ROLE_DESCRIPTIONS).map(([name, description]) => (
        <label key={name} className="flex items-start gap-2">
          <input
            type="radio"
            name="role"
            value={name}
            defaultChecked={name === role}
            className="mt-0.5 size-4 shrink-0"
          />
          <span>
            {humanizeName(name)} <span className="block text-xs text-muted-foreground">{description}</span>
          </span>
        </label>
      ))}
    </Fieldset>
  );
}
