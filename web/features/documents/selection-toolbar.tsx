import { FolderInput, RotateCw, Trash2 } from "lucide-react";
import { useState } from "react";

import { Button } from "@/components/ui/button";
import { Checkbox } from "@/components/ui/input";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatCount, formatNumber } from "@/lib/format";

import { DeleteDialog, MoveDialog } from "./dialogs";
import { applyToDocuments, type Document, DOCUMENT_SCOPES, retryDocument } from "./queries";

type Props = { documents: Document[]; selected: Document[]; onSelect: (selected: Document[]) => void };

/** The list header, with bulk actions for the selected documents. */
export function SelectionToolbar({ documents, selected, onSelect }: Props) {
  const [dialog, setDialog] = useState<"move" | "delete" | null>(null);
  const manageable = documents.filter((document) => document.can_manage);
  const failed = (selected.length ? selected : manageable).filter(({ status }) => status === "failed");
  const retryMutation = useApiMutation(() => applyToDocuments(failed, retryDocument), {
    invalidates: DOCUMENT_SCOPES,
  });
  const closeDialog = () => setDialog(null);
  if (!manageable.length) return null;
  const totalLabel =
    formatCount(documents.length, "document") +
    (manageable.length < documents.length ? `, ${formatNumber(manageable.length)} yours` : "");
  return (
    <li className="flex min-h-12 flex-wrap items-center gap-1.5 px-4 py-2 text-[13px] text-muted-foreground">
      <Checkbox
        className="mr-auto gap-3"
        checked={selected.length === manageable.length}
        onChange={({ target }) => onSelect(target.checked ? manageable : [])}
      >
        <span className="sr-only">Select all:</span>
        {selected.length ? `${formatNumber(selected.length)} selected` : totalLabel}
      </Checkbox>
      {failed.length > 1 && (
        <Button
          variant="ghost"
          size="sm"
          busy={retryMutation.isPending}
          onClick={() => retryMutation.mutate()}
        >
          <RotateCw /> Retry {failed.length} failed
        </Button>
      )}
      {selected.length > 0 && (
        <Button variant="ghost" size="sm" onClick={() => setDialog("move")}>
          <FolderInput /> Move
        </Button>
      )}
      {selected.length > 0 && (
        <Button variant="ghost" size="sm" onClick={() => setDialog("delete")}>
          <Trash2 /> Delete
        </Button>
      )}
      {dialog === "move" && <MoveDialog documents={selected} onClose={closeDialog} />}
      <DeleteDialog documents={selected} open={dialog === "delete"} onClose={closeDialog} />
    </li>
  );
}
