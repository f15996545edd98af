import { PlugZap } from "lucide-react";
import type { ReactNode } from "react";

import { Form } from "@/components/form";
import { ErrorAlert } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Field, Input } from "@/components/ui/input";
import { getSpreadsheetOptions } from "@/features/documents/spreadsheet-options";
import { api, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { createFieldGetter, type FieldGetter } from "@/lib/form-values";
import { formatCount } from "@/lib/format";

import { SOURCE_KIND_LABELS, SOURCE_SCOPES } from "./queries";

type Props = {
  getUrl?: (getField: FieldGetter) => string;
  onConnected: (name: string) => void;
  children: ReactNode;
};

export function ConnectionForm({ getUrl = (getField) => getField("url"), onConnected, children }: Props) {
  const getConnectionOptions = (getField: FieldGetter) => ({
    url: getUrl(getField),
    ...getSpreadsheetOptions(getField),
  });
  const test = useApiMutation(
    (getField: FieldGetter) =>
      unwrap(api.POST("/api/v1/sources/test", { body: getConnectionOptions(getField) })),
    {
      inline: true,
    },
  );
  function connectSource(getField: FieldGetter) {
    test.reset();
    return unwrap(
      api.POST("/api/v1/sources", { body: { name: getField("name"), ...getConnectionOptions(getField) } }),
    );
  }
  return (
    <Form
      submitLabel="Connect"
      onSubmit={connectSource}
      invalidates={SOURCE_SCOPES}
      onSuccess={({ name }) => onConnected(name)}
      onEdit={test.reset}
      buttons={
        <Button
          variant="outline"
          busy={test.isPending}
          onClick={({ currentTarget: { form } }) =>
            form?.reportValidity() && test.mutate(createFieldGetter(form))
          }
        >
          <PlugZap /> Test connection
        </Button>
      }
    >
      <Field
        label="Name"
        hint="What colleagues will call it. To change a password, connect the same name again."
      >
        <Input name="name" placeholder="sales" autoComplete="off" required />
      </Field>
      {children}
      {test.error && <ErrorAlert error={test.error} />}
      <div role="status" className="empty:hidden">
        {test.data && (
          <Alert tone="success">
            It works: {SOURCE_KIND_LABELS[test.data.kind]}, with {formatCount(test.data.tables, "table")}.
          </Alert>
        )}
      </div>
    </Form>
  );
}
