import { useQuery } from "@tanstack/react-query";
import { useId } from "react";

import { FormDialog } from "@/components/form";
import { ConfirmDialog } from "@/components/ui/dialog";
import { Field, Input } from "@/components/ui/input";
import { api } from "@/lib/api/client";
import { collectionsQuery } from "@/lib/api/queries";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatCount } from "@/lib/format";

import {
  applyToDocuments,
  buildDocumentParams,
  type Document,
  DOCUMENT_SCOPES,
  updateDocument,
} from "./queries";
import { getSpreadsheetOptions, SpreadsheetOptionFields } from "./spreadsheet-options";

type Props = { documents: Document[]; onClose: () => void };

const describeDocuments = ([first, ...others]: Document[]) =>
  first && !others.length ? first.name : formatCount(others.length + 1, "document");

export function MoveDialog({ documents, onClose }: Props) {
  const datalistId = useId();
  const collections = useQuery(collectionsQuery).data;
  return (
    <FormDialog
      title={`Move ${describeDocuments(documents)}`}
      submitLabel="Move"
      onSubmit={(getField) =>
        applyToDocuments(documents, (document) =>
          updateDocument(document, { collection: getField("collection") }),
        )
      }
      invalidates={DOCUMENT_SCOPES}
      onClose={onClose}
    >
      <Field label="Collection" hint="Pick one, or type a new name.">
        <Input name="collection" list={datalistId} autoComplete="off" required />
      </Field>
      <datalist id={datalistId}>
        {collections?.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </FormDialog>
  );
}

export function SpreadsheetOptionsDialog({ document, onClose }: { document: Document; onClose: () => void }) {
  return (
    <FormDialog
      title={`How is ${document.name} written?`}
      description={document.error ?? "It will be read again. A blank field keeps its earlier choice."}
      submitLabel="Read it"
      onSubmit={(getField) =>
        api.POST("/api/v1/documents/{document}/retry", {
          ...buildDocumentParams(document),
          body: getSpreadsheetOptions(getField),
        })
      }
      invalidates={DOCUMENT_SCOPES}
      onClose={onClose}
    >
      <SpreadsheetOptionFields />
    </FormDialog>
  );
}

export function DeleteDialog({ documents, open, onClose }: Props & { open: boolean }) {
  const deleteMutation = useApiMutation(
    () =>
      applyToDocuments(documents, (document) =>
        api.DELETE("/api/v1/documents/{document}", buildDocumentParams(document)),
      ),
    {
      invalidates: DOCUMENT_SCOPES,
    },
  );
  const tablesWarning = documents.some(({ source }) => source) ? " A spreadsheet's tables go with it." : "";
  return (
    <ConfirmDialog
      open={open}
      onOpenChange={onClose}
      title={`Delete ${describeDocuments(documents)}?`}
      description={`The stored copy and all that was read from it will be deleted for good.${tablesWarning} Earlier answers keep their quotations.`}
      confirmLabel="Delete"
      onConfirm={() => deleteMutation.mutate()}
    />
  );
}
