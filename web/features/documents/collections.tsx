import { Files, Folder, Plus } from "lucide-react";

import { FormDialog } from "@/components/form";
import { Button } from "@/components/ui/button";
import { Field, Input } from "@/components/ui/input";
import { formatNumber } from "@/lib/format";

import type { Document } from "./queries";

type Props = { documents: Document[]; selected: string | null; onSelect: (name: string | null) => void };

export function Collections({ documents, selected, onSelect }: Props) {
  // A new collection exists only on the client until its first upload.
  const documentCounts = new Map(selected ? [[selected, 0]] : []);
  for (const { collection } of documents)
    if (collection) documentCounts.set(collection, (documentCounts.get(collection) ?? 0) + 1);
  const entries = [
    [null, documents.length] as const,
    ...[...documentCounts].sort(([a], [b]) => a.localeCompare(b)),
  ];
  return (
    <nav aria-label="Collections" className="flex flex-wrap content-start gap-0.5 lg:flex-col lg:flex-nowrap">
      {entries.map(([name, documentCount]) => (
        <Button
          key={name ?? "/"}
          variant="ghost"
          size="sm"
          className="max-w-full justify-start gap-2"
          aria-pressed={name === selected}
          onClick={() => onSelect(name)}
        >
          {name ? <Folder /> : <Files />}
          <span className="truncate">{name ?? "All"}</span>
          <span className="ml-auto font-normal tabular-nums">{formatNumber(documentCount)}</span>
        </Button>
      ))}
      <FormDialog
        title="New collection"
        description="A question can be narrowed to a collection. It is kept once it holds a file."
        submitLabel="Create"
        onSubmit={async (getField) => onSelect(getField("name").trim().replace(/\s+/g, " "))}
        trigger={
          <Button variant="ghost" size="sm" className="justify-start gap-2">
            <Plus /> New collection
          </Button>
        }
      >
        <Field label="Name">
          <Input name="name" required pattern="[^\/]*[^\/\s][^\/]*" title="A name with no slash" />
        </Field>
      </FormDialog>
    </nav>
  );
}
