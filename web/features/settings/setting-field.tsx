import type { ComponentProps } from "react";

import { RemoveButton } from "@/components/rows";
import { Checkbox, Field, Input, Select } from "@/components/ui/input";
import { cn } from "@/lib/utils";

import { saveSettings, type Setting, SETTINGS_SCOPES, type Values } from "./queries";

export type FieldConfig = {
  label: string;
  hint?: string;
  wide?: boolean;
  choices?: Record<string, string>;
  input?: ComponentProps<"input">;
};

type Props = {
  setting: Setting;
  config: FieldConfig;
  value?: Values[string];
  onChange: (value: Values[string]) => void;
};

export const formatFixedHint = (variable: string) => `Decided by ${variable} on the server.`;

export function SettingField({ setting, config, value, onChange }: Props) {
  const { name, secret, is_set, fixed_by, choices } = setting;
  const disabled = Boolean(fixed_by);
  if (typeof setting.value === "boolean") {
    return (
      <Checkbox
        checked={Boolean(value)}
        disabled={disabled}
        onChange={({ target }) => onChange(target.checked)}
      >
        {config.label}
      </Checkbox>
    );
  }
  const controlProps = {
    name,
    disabled,
    value: String(value ?? ""),
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  const secretProps = secret && {
    type: "password",
    autoComplete: "new-password",
    placeholder: is_set ? "Saved. Type to replace it" : "Not set",
  };
  return (
    <div className={cn("flex items-start gap-1 [&>button]:mt-7", config.wide && "sm:col-span-2")}>
      <Field
        label={config.label}
        hint={fixed_by ? formatFixedHint(fixed_by) : config.hint}
        className="min-w-0 flex-1"
      >
        {choices.length ? (
          <Select {...controlProps}>
            {choices.map((choice) => (
              <option key={choice} value={choice}>
                {config.choices?.[choice] ?? choice}
              </option>
            ))}
          </Select>
        ) : (
          <Input spellCheck={false} autoComplete="off" {...config.input} {...secretProps} {...controlProps} />
        )}
      </Field>
      {secret && is_set && !disabled && (
        <RemoveButton
          subject="the saved key"
          warning="It cannot be read back, so you would have to enter it again."
          onRemove={() => saveSettings({ [name]: null })}
          invalidates={SETTINGS_SCOPES}
        />
      )}
    </div>
  );
}
