import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { toast } from "sonner";

import { Form } from "@/components/form";
import { QueryBoundary } from "@/components/states";

import { saveSettings, SETTINGS_SCOPES, settingsQuery, type Values } from "./queries";
import { type FieldConfig, SettingField } from "./setting-field";

type Props = {
  /** Returns the field configuration by setting name, given a getter for the form's current values. */
  fields: (value: (name: string) => Values[string] | undefined) => Record<string, FieldConfig | false>;
  onSaved?: () => void;
};

export function SettingsForm({ fields, onSaved }: Props) {
  const [draft, setDraft] = useState<Values>({});
  return (
    <QueryBoundary query={useQuery(settingsQuery)}>
      {({ settingsByName }) => {
        const getValue = (name: string) => (name in draft ? draft[name] : settingsByName[name]?.value);
        const visibleFields = Object.entries(fields(getValue)).flatMap(([name, config]) =>
          config && settingsByName[name] ? { setting: settingsByName[name], config } : [],
        );
        // Submit only visible fields. An empty secret field keeps the stored secret.
        const submittedFields = visibleFields.filter(
          ({ setting: { name, secret, is_set, fixed_by } }) =>
            !fixed_by && (secret ? draft[name] : is_set || name in draft),
        );
        return (
          <Form
            onSubmit={() =>
              saveSettings(
                Object.fromEntries(
                  submittedFields.map(({ setting: { name } }) => [name, getValue(name) ?? null]),
                ),
              )
            }
            invalidates={SETTINGS_SCOPES}
            disabled={!submittedFields.some(({ setting }) => setting.name in draft)}
            onSuccess={() => {
              setDraft({});
              toast.success("Saved.");
              onSaved?.();
            }}
          >
            <div className="grid gap-4 sm:grid-cols-2">
              {visibleFields.map(({ setting, config }) => (
                <SettingField
                  key={setting.name}
                  setting={setting}
                  config={config}
                  value={getValue(setting.name)}
                  onChange={(next) => setDraft({ ...draft, [setting.name]: next })}
                />
              ))}
            </div>
          </Form>
        );
      }}
    </QueryBoundary>
  );
}
