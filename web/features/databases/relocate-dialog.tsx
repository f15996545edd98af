import { FolderInput } from "lucide-react";

import { FormDialog } from "@/components/form";
import { Button } from "@/components/ui/button";
import { Field, Input } from "@/components/ui/input";
import { api } from "@/lib/api/client";

import { buildSourceParams, type Source, SOURCE_SCOPES } from "./queries";

export function RelocateDialog({ source: { name, location } }: { source: Source }) {
  return (
    <FormDialog
      title={`Change the location of ${name}`}
      description="Its teaching, grants, pins and answers are kept. Nothing changes unless the new location can be read."
      onSubmit={(getField) =>
        api.PATCH("/api/v1/sources/{name}", { ...buildSourceParams(name), body: { url: getField("url") } })
      }
      invalidates={SOURCE_SCOPES}
      trigger={
        <Button variant="outline" size="sm">
          <FolderInput /> Change location
        </Button>
      }
    >
      <Field label="URL or path on the server" hint="A URL needs its password again.">
        <Input name="url" defaultValue={location} autoComplete="off" spellCheck={false} required />
      </Field>
    </FormDialog>
  );
}
