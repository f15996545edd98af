import { useQuery } from "@tanstack/react-query";
import { Send, Webhook } from "lucide-react";
import { useState } from "react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { CopyableText } from "@/components/copy";
import { FormDialog } from "@/components/form";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Field, Input } from "@/components/ui/input";
import { ActionOutcome } from "@/features/actions/status";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";

import { assertNameAvailable, NAME_INPUT_PROPS } from "./names";
import { useTestSend } from "./test-send";

type Endpoint = Schemas["Endpoint"];
type Save = (name: string, getField: FieldGetter) => Promise<void>;

export function Webhooks() {
  const query = useQuery({ queryKey: ["webhooks"], queryFn: () => unwrap(api.GET("/api/v1/webhooks")) });
  const [savedEndpoint, setSavedEndpoint] = useState<Endpoint | null>(null);
  const save: Save = async (name, getField) => {
    const body = { url: getField("url").trim(), secret: getField("secret").trim() || null };
    setSavedEndpoint(await unwrap(api.PUT("/api/v1/webhooks/{name}", { params: { path: { name } }, body })));
  };
  const add: Save = async (name, getField) => {
    assertNameAvailable(name, query.data);
    await save(name, getField);
  };
  return (
    <Section
      title="Webhooks"
      description="Named endpoints that an approved action can post to, as in “post that to slack”."
      actions={<EndpointDialog save={add} />}
    >
      {savedEndpoint?.secret && (
        <Alert
          tone="warning"
          title={`Copy the signing secret of ${savedEndpoint.name} now. It is not shown again.`}
        >
          <CopyableText subject="the secret" text={savedEndpoint.secret} />
        </Alert>
      )}
      <QueryBoundary query={query} empty={<EmptyState icon={Webhook} title="No webhooks yet" />}>
        {(endpoints) => (
          <Rows>
            {endpoints.map((endpoint) => (
              <EndpointRow key={endpoint.name} endpoint={endpoint} save={save} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function EndpointRow({ endpoint: { name, origin }, save }: { endpoint: Endpoint; save: Save }) {
  const params = { path: { name } };
  const test = useTestSend(() => api.POST("/api/v1/webhooks/{name}/test", { params }));
  return (
    <Row
      title={name}
      detail={
        <div className="grid gap-2">
          {origin}
          {test.isPending && <p>Sending. If it is not accepted, it is tried again for about a minute.</p>}
          {test.data && <ActionOutcome action={test.data} />}
        </div>
      }
    >
      <Button
        variant="outline"
        size="sm"
        aria-label={`Send a test to ${name}`}
        busy={test.isPending}
        onClick={() => test.mutate()}
      >
        <Send /> Send a test
      </Button>
      <EndpointDialog name={name} save={save} />
      <RemoveButton
        subject={name}
        warning="Its URL and secret will be deleted, and actions that wait to post to it will fail."
        onRemove={() => api.DELETE("/api/v1/webhooks/{name}", { params })}
        invalidates={["webhooks"]}
      />
    </Row>
  );
}

function EndpointDialog({ name, save }: { name?: string; save: Save }) {
  return (
    <FormDialog
      title={name ? `Replace ${name}` : "Add a webhook"}
      trigger={<AddOrEditButton noun="a webhook" existingName={name} />}
      onSubmit={(getField) => save(name ?? getField("name").trim(), getField)}
      invalidates={["webhooks"]}
    >
      {!name && (
        <Field label="Name">
          <Input {...NAME_INPUT_PROPS} placeholder="slack" />
        </Field>
      )}
      <Field label="URL" hint="Stored encrypted. Only its host is shown again.">
        <Input name="url" type="url" autoComplete="off" required />
      </Field>
      <Field label="Signing secret" hint="It starts with whsec_. Leave it empty to have a new one made.">
        <Input name="secret" type="password" autoComplete="new-password" />
      </Field>
    </FormDialog>
  );
}
