import { useQuery } from "@tanstack/react-query";
import { Send } from "lucide-react";
import { useState } from "react";

import { FormDialog } from "@/components/form";
import { HostFields } from "@/components/host-fields";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { Field, Input, Select } from "@/components/ui/input";
import { ActionOutcome } from "@/features/actions/status";
import { api } from "@/lib/api/client";
import { buildUrlAuthority } from "@/lib/form-values";
import { createFieldGetter, type FieldGetter } from "@/lib/form-values";

import { saveSettings, type Setting, SETTINGS_SCOPES, settingsQuery } from "./queries";
import { formatFixedHint } from "./setting-field";
import { SettingsForm } from "./settings-form";
import { useTestSend } from "./test-send";

export function Mail() {
  return (
    <Section title="Mail" description="Approved emails are sent through your own mail server.">
      <QueryBoundary query={useQuery(settingsQuery)}>
        {({ settingsByName }) => settingsByName.smtp_url && <MailServerRow {...settingsByName.smtp_url} />}
      </QueryBoundary>
      <div className="grid grid-cols-1 gap-3 lg:grid-cols-2">
        <Card>
          <SettingsForm
            fields={() => ({
              mail_from: {
                label: "Sender",
                wide: true,
                input: { placeholder: "Reports <reports@example.com>" },
              },
            })}
          />
        </Card>
        <TestEmailForm />
      </div>
    </Section>
  );
}

const getDefaultPort = (scheme: string) => (scheme === "smtps" ? 465 : 587);

function MailServerRow({ is_set, fixed_by }: Setting) {
  const [scheme, setScheme] = useState("smtp");
  const state = is_set
    ? "Set. Its address and password are never shown again."
    : "Not set, so approved emails are saved in the outbox as drafts.";
  return (
    <Rows>
      <Row title="Mail server" detail={fixed_by ? formatFixedHint(fixed_by) : state}>
        {!fixed_by && (
          <FormDialog
            title="Mail server"
            onSubmit={(getField) =>
              saveSettings({ smtp_url: `${scheme}://${buildUrlAuthority(getField, getDefaultPort(scheme))}` })
            }
            invalidates={SETTINGS_SCOPES}
            trigger={
              <Button variant="outline" size="sm">
                {is_set ? "Replace" : "Set up"}
              </Button>
            }
          >
            <div className="grid grid-cols-2 gap-4">
              <Field label="Encryption" className="col-span-2">
                <Select value={scheme} onChange={({ target }) => setScheme(target.value)}>
                  <option value="smtp">STARTTLS</option>
                  <option value="smtps">TLS</option>
                </Select>
              </Field>
              <HostFields host="mail.example.com" port={getDefaultPort(scheme)} />
            </div>
          </FormDialog>
        )}
        {!fixed_by && is_set && (
          <RemoveButton
            subject="the mail server"
            warning="Approved emails will be saved as drafts, and not sent."
            onRemove={() => saveSettings({ smtp_url: null })}
            invalidates={SETTINGS_SCOPES}
          />
        )}
      </Row>
    </Rows>
  );
}

function TestEmailForm() {
  const test = useTestSend((getField: FieldGetter) =>
    api.POST("/api/v1/mail/test", { body: { to: getField("to") } }),
  );
  return (
    <Card>
      <form
        className="flex flex-col gap-4"
        onSubmit={(event) => {
          event.preventDefault();
          test.mutate(createFieldGetter(event.currentTarget));
        }}
      >
        <Field label="Send a test to">
          <Input name="to" type="email" placeholder="you@example.com" required />
        </Field>
        {test.data && <ActionOutcome action={test.data} />}
        <Button type="submit" variant="outline" className="self-end" busy={test.isPending}>
          <Send /> Send a test email
        </Button>
      </form>
    </Card>
  );
}
