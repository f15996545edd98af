import { useState } from "react";

import { Checkbox, Field, Input } from "@/components/ui/input";

const MIN_PASSWORD_LENGTH = 12;

/** A form field named `password`, with a visibility toggle instead of a confirmation field. */
export function NewPasswordField({ email, autoFocus }: { email: string; autoFocus?: boolean }) {
  const [isVisible, setVisible] = useState(false);
  return (
    <div className="grid gap-2">
      {/* Gives password managers the username. */}
      <input hidden readOnly autoComplete="username" value={email} />
      <Field
        label="New password"
        hint={`At least ${MIN_PASSWORD_LENGTH} characters. A few unrelated words work well.`}
      >
        <Input
          name="password"
          type={isVisible ? "text" : "password"}
          autoComplete="new-password"
          autoCapitalize="off"
          spellCheck={false}
          minLength={MIN_PASSWORD_LENGTH}
          autoFocus={autoFocus}
          required
        />
      </Field>
      <Checkbox checked={isVisible} onChange={({ target }) => setVisible(target.checked)}>
        Show it
      </Checkbox>
    </div>
  );
}
