import { useQuery } from "@tanstack/react-query";

import { libraryQuery } from "@/features/documents/queries";
import { getDocumentResources, type Resource } from "@/features/sharing/grants";
import { ShareButton } from "@/features/sharing/share-button";
import type { Schemas } from "@/lib/api/client";
import { useMe } from "@/lib/session";

/** An uploaded spreadsheet's tables inherit its document's grants. */
export function ShareSourceButton({ source: { name, kind, keeper } }: { source: Schemas["Source"] }) {
  const isSpreadsheet = kind === "spreadsheet";
  const documents = useQuery({ ...libraryQuery, enabled: useMe().team && isSpreadsheet }).data;
  if (isSpreadsheet && !documents) return null;
  const document = documents?.find((candidate) => candidate.source === name && candidate.can_manage);
  const database: Resource = { kind: "database", name };
  const [resource, ...parents] = document ? [...getDocumentResources(document), database] : [database];
  return <ShareButton resource={resource} parents={parents} isOwn={Boolean(keeper)} />;
}
