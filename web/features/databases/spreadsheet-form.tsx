import { useRef } from "react";
import { toast } from "sonner";

import { Form } from "@/components/form";
import { Field, Input } from "@/components/ui/input";
import { getSpreadsheetOptions, SpreadsheetOptionFields } from "@/features/documents/spreadsheet-options";
import { api, unwrap, uploadDocument } from "@/lib/api/client";
import { isAwaitingParse } from "@/lib/api/queries";
import type { FieldGetter } from "@/lib/form-values";

import { SOURCE_SCOPES } from "./queries";

/** Uploads `file`, waits until it is parsed, and returns the name of the resulting source. */
async function importSpreadsheet(file: File, getField: FieldGetter) {
  let document = await uploadDocument(file, getSpreadsheetOptions(getField));
  if (document.replaced) toast(`${document.name} replaced the file of the same name.`);
  const params = { path: { document: document.id } };
  while (isAwaitingParse(document)) {
    await new Promise((resolve) => setTimeout(resolve, 500));
    document = await unwrap(api.GET("/api/v1/documents/{document}", { params }));
  }
  if (document.source && document.status !== "failed") return document.source;
  throw new Error(document.error ?? `${file.name} holds no table. It was added to Documents.`);
}

export function SpreadsheetForm({ onImported }: { onImported: (source: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  async function submitFile(getField: FieldGetter) {
    const file = input.current?.files?.[0];
    if (!file) throw new Error("Choose a file.");
    return importSpreadsheet(file, getField);
  }
  return (
    <Form
      submitLabel="Upload"
      onSubmit={submitFile}
      invalidates={[...SOURCE_SCOPES, "documents", "collections"]}
      onSuccess={onImported}
    >
      <Field
        label="Excel, OpenDocument or CSV file"
        hint="Each sheet becomes a table. Upload the same name again to replace them."
      >
        <Input
          ref={input}
          type="file"
          accept=".xlsx,.xlsm,.xls,.ods,.csv,.tsv"
          className="h-auto border-dashed p-4 file:mr-3 file:rounded-lg file:bg-accent file:px-3 file:py-1.5 file:font-medium"
          required
        />
      </Field>
      <SpreadsheetOptionFields />
    </Form>
  );
}
