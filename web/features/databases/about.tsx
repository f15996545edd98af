import { Braces, Pencil, Trash2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { useState } from "react";

import { FormDialog } from "@/components/form";
import { RenameDialog } from "@/components/rename-dialog";
import { Row, Rows } from "@/components/rows";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { Field, Textarea } from "@/components/ui/input";
import { api, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatDateTime } from "@/lib/format";
import { useMe } from "@/lib/session";

import { AutosaveInput } from "./autosave-input";
import {
  buildSourceParams,
  getSourceUrl,
  SOURCE_SCOPES,
  type Teaching,
  type TeachingProps,
  updateTeaching,
} from "./queries";
import { RelocateDialog } from "./relocate-dialog";

export function SourceDetails({ source, teaching }: TeachingProps) {
  const { name, location, notes, created_at, document_id } = source;
  const { is_admin } = useMe();
  const router = useRouter();
  const [renaming, setRenaming] = useState(false);
  const deleteMutation = useApiMutation(
    async () => {
      if (document_id)
        await api.DELETE("/api/v1/documents/{document}", { params: { path: { document: document_id } } });
      else await api.DELETE("/api/v1/sources/{name}", buildSourceParams(name));
      router.replace("/databases/");
    },
    { invalidates: ["sources", "suggestions", "sample", "documents", "collections"] },
  );
  async function renameSource(newName: string) {
    const renamed = await unwrap(
      api.PATCH("/api/v1/sources/{name}", { ...buildSourceParams(name), body: { name: newName } }),
    );
    router.replace(`${getSourceUrl(renamed.name)}&tab=about`);
  }
  return (
    <>
      <Field label="Description" hint="What this database holds. It is saved as you leave the field.">
        <AutosaveInput
          saved={teaching.description}
          save={(description) => updateTeaching(name, () => ({ description }))}
        />
      </Field>
      {notes.length > 0 && (
        <Alert tone="info" title="Assumed or left out when it was read">
          {notes.map((note, index) => (
            <p key={index}>{note}</p>
          ))}
        </Alert>
      )}
      <Rows>
        <Row title="Location" detail={`${location} · connected ${formatDateTime(created_at)}`}>
          {is_admin && !source.document_id && <RelocateDialog source={source} />}
        </Row>
        {is_admin && (
          <Row title="Name" detail={name}>
            <Button variant="outline" size="sm" onClick={() => setRenaming(true)}>
              <Pencil /> Rename
            </Button>
            {renaming && (
              <RenameDialog
                name={name}
                rename={renameSource}
                invalidates={["sources", "suggestions"]}
                onClose={() => setRenaming(false)}
              />
            )}
          </Row>
        )}
        <Row
          title="All that it was taught"
          detail="Copy it elsewhere, or fix several entries at once after the schema has changed."
        >
          <TeachingJsonDialog source={source} teaching={teaching} />
        </Row>
        {(is_admin || document_id) && (
          <Row
            title="Disconnect"
            detail={document_id ? "The uploaded file is deleted too." : "The database itself is not touched."}
          >
            <ConfirmDialog
              title={`Disconnect ${name}?`}
              description={`${document_id ? "The uploaded file and its" : "Its"} descriptions, terms, filters, joins and verified queries will be deleted for good.`}
              confirmLabel="Disconnect"
              onConfirm={() => deleteMutation.mutate()}
            >
              <Button
                variant="outline"
                size="sm"
                className="text-destructive"
                busy={deleteMutation.isPending}
              >
                <Trash2 /> Disconnect
              </Button>
            </ConfirmDialog>
          </Row>
        )}
      </Rows>
    </>
  );
}

function TeachingJsonDialog({ source: { name }, teaching }: TeachingProps) {
  return (
    <FormDialog
      title={`All that ${name} was taught`}
      description="Saving replaces it. Every name and query is checked first."
      className="max-w-3xl"
      onSubmit={async (getField) =>
        api.PUT("/api/v1/sources/{name}/teaching", {
          ...buildSourceParams(name),
          body: JSON.parse(getField("json")) as Teaching,
        })
      }
      invalidates={SOURCE_SCOPES}
      trigger={
        <Button variant="outline" size="sm">
          <Braces /> Edit as JSON
        </Button>
      }
    >
      <Textarea
        name="json"
        aria-label="Teaching as JSON"
        className="max-h-[55dvh] font-mono md:text-[13px]"
        spellCheck={false}
        defaultValue={JSON.stringify(teaching, (_, value: unknown) => value ?? undefined, 2)}
        required
      />
    </FormDialog>
  );
}
