import {
  Database,
  Download,
  Ellipsis,
  FileText,
  FolderInput,
  Languages,
  Pencil,
  RotateCw,
  Trash2,
} from "lucide-react";
import Link from "next/link";
import { useState } from "react";

import { RenameDialog } from "@/components/rename-dialog";
import { RelativeTime, Row } from "@/components/rows";
import { SampleBadge } from "@/components/sample-badge";
import { Button, IconButton } from "@/components/ui/button";
import { Menu, MenuItem } from "@/components/ui/dropdown-menu";
import { Checkbox } from "@/components/ui/input";
import { getDocumentResources } from "@/features/sharing/grants";
import { ShareButton } from "@/features/sharing/share-button";
import { UserName } from "@/features/users/user-name";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatBytes, formatCount } from "@/lib/format";

import { DeleteDialog, MoveDialog, SpreadsheetOptionsDialog } from "./dialogs";
import { type Document, DOCUMENT_SCOPES, retryDocument, updateDocument } from "./queries";
import { requiresSpreadsheetOption } from "./spreadsheet-options";
import { DocumentStatus, DocumentStatusDetails } from "./status";

type Props = { document: Document; isChecked: boolean; onToggle: () => void };

const TEXT_FILE_NAME = /\.(csv|tsv|txt|text|rst|md|markdown|x?html?)$/i;

/** The collection, plus the parent directory that distinguishes documents with the same name. */
function formatLocation({ origin, collection }: Document) {
  const directory = origin?.split(/[/\\]/).at(-2);
  return directory && directory !== collection ? `${collection} › ${directory}` : collection;
}

export function DocumentRow({ document, isChecked, onToggle }: Props) {
  const { id, name, size, pages, passages, source, keeper, can_manage } = document;
  const [documentResource, collection] = getDocumentResources(document);
  const [dialog, setDialog] = useState<"options" | "rename" | "move" | "delete" | null>(null);
  const retryMutation = useApiMutation(() => retryDocument(document), { invalidates: DOCUMENT_SCOPES });
  const isAmbiguous = requiresSpreadsheetOption(document.error ?? "");
  const hasDetectedEncoding = document.warnings.some((warning) => warning.includes("--encoding"));
  const closeDialog = () => setDialog(null);
  const details = [
    formatLocation(document),
    formatBytes(size),
    pages && formatCount(pages, "page"),
    passages && formatCount(passages, "passage"),
  ];
  return (
    <Row
      leading={
        can_manage ? (
          <Checkbox aria-label={`Select ${name}`} checked={isChecked} onChange={onToggle} />
        ) : (
          <FileText className="text-muted-foreground" />
        )
      }
      title={<span title={document.origin ?? undefined}>{name}</span>}
      detail={
        <>
          {details.filter(Boolean).join(" · ")} · <RelativeTime timestamp={document.updated_at} />
          {keeper && !can_manage && (
            <>
              {" · shared by "}
              <UserName id={keeper} />
            </>
          )}
          <DocumentStatusDetails document={document} />
        </>
      }
    >
      {document.sample && <SampleBadge />}
      <DocumentStatus document={document} />
      {can_manage && (
        <ShareButton resource={documentResource} parents={[collection]} isOwn={Boolean(keeper)} />
      )}
      {can_manage && document.status === "failed" && (
        <Button
          variant="outline"
          size="sm"
          aria-label={`Retry ${name}`}
          busy={retryMutation.isPending}
          onClick={() => (isAmbiguous ? setDialog("options") : retryMutation.mutate())}
        >
          <RotateCw /> Retry
        </Button>
      )}
      <Menu
        trigger={
          <IconButton label={`Options for ${name}`}>
            <Ellipsis />
          </IconButton>
        }
      >
        {/* The original spreadsheet may contain hidden columns. */}
        {(can_manage || !source) && (
          <MenuItem asChild>
            <a href={`/api/v1/documents/${id}/file`} download>
              <Download /> Download
            </a>
          </MenuItem>
        )}
        {source && (
          <MenuItem asChild>
            <Link href={{ pathname: "/databases/", query: { source } }} prefetch={false}>
              <Database /> Show its tables
            </Link>
          </MenuItem>
        )}
        {can_manage && (
          <>
            <MenuItem onSelect={() => setDialog("rename")}>
              <Pencil /> Rename
            </MenuItem>
            {(hasDetectedEncoding || TEXT_FILE_NAME.test(name)) && (
              <MenuItem onSelect={() => setDialog("options")}>
                <Languages /> Change encoding
              </MenuItem>
            )}
            <MenuItem onSelect={() => setDialog("move")}>
              <FolderInput /> Move
            </MenuItem>
            <MenuItem onSelect={() => setDialog("delete")}>
              <Trash2 /> Delete
            </MenuItem>
          </>
        )}
      </Menu>
      {dialog === "rename" && (
        <RenameDialog
          name={name}
          rename={(name) => updateDocument(document, { name })}
          invalidates={DOCUMENT_SCOPES}
          onClose={closeDialog}
        />
      )}
      {dialog === "options" && <SpreadsheetOptionsDialog document={document} onClose={closeDialog} />}
      {dialog === "move" && <MoveDialog documents={[document]} onClose={closeDialog} />}
      <DeleteDialog documents={[document]} open={dialog === "delete"} onClose={closeDialog} />
    </Row>
  );
}
