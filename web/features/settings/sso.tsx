import { useMutation } from "@tanstack/react-query";

import { CopyableText } from "@/components/copy";
import { Section } from "@/components/section";
import { ErrorAlert } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { api, unwrap } from "@/lib/api/client";

import { STATUS_STYLES } from "./doctor";
import type { FieldConfig } from "./setting-field";
import { SettingsForm } from "./settings-form";

const ISSUER_FIELD: FieldConfig = {
  label: "Issuer URL",
  hint: "Clear it to turn single sign-on off. After changing it, enter the secret again.",
  wide: true,
  input: { type: "url", placeholder: "https://login.example.com" },
};

const PROVIDER_FIELDS: Record<string, FieldConfig> = {
  oidc_client_id: { label: "Client ID", input: { required: true } },
  oidc_client_secret: { label: "Client secret", hint: "Never shown again." },
  oidc_allowed_domains: {
    label: "Allowed domains",
    hint: "Their users get an account at first sign-in. Others need an invitation.",
    input: { placeholder: "example.com, example.org" },
  },
  oidc_scopes: { label: "Scopes", hint: "Some providers need an extra scope to send groups." },
  oidc_groups_claim: {
    label: "Groups claim",
    hint: "Replaces a user's groups at each sign-in. Only existing groups are matched.",
  },
  oidc_attribute_claims: {
    label: "Attribute claims",
    hint: "For row filters, as attribute=claim, comma-separated.",
  },
  oidc_role_claim: {
    label: "Role claim",
    hint: "Sets the role at each sign-in, yours too. Without a value below, a user becomes a member.",
    wide: true,
  },
  oidc_admin_values: { label: "Admin values", hint: "Comma-separated." },
  oidc_approver_values: { label: "Approver values", hint: "Comma-separated." },
  oidc_trust_email: { label: "Trust addresses that come without an email_verified claim" },
  password_sign_in: { label: "Allow password sign-in (the owner always can)" },
};

export function SingleSignOn() {
  const test = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/sso/test")),
    meta: { inline: true },
  });
  return (
    <Section
      title="Single sign-on"
      description="Register InsightFlow at your OpenID Connect provider as a web application, with this redirect URI."
      actions={
        <Button variant="outline" busy={test.isPending} onClick={() => test.mutate()}>
          Test the connection
        </Button>
      }
    >
      <CopyableText subject="the redirect URI" text={`${location.origin}/sso/`} />
      {test.error && <ErrorAlert error={test.error} />}
      {test.data && (
        <Alert tone={STATUS_STYLES[test.data.status][1]} title={test.data.detail}>
          {test.data.remedy}
        </Alert>
      )}
      <Card>
        <SettingsForm
          fields={(value) => ({
            oidc_issuer: ISSUER_FIELD,
            ...(value("oidc_issuer") ? PROVIDER_FIELDS : {}),
          })}
          onSaved={test.reset}
        />
      </Card>
    </Section>
  );
}
