import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { CircleAlert, FileText, LoaderCircle, X } from "lucide-react";
import { toast } from "sonner";

import type { DroppedFile } from "@/components/drop-zone";
import { IconButton } from "@/components/ui/button";
import { api, uploadDocument } from "@/lib/api/client";
import { documentsQuery, isAwaitingParse } from "@/lib/api/queries";

export type Attachments = ReturnType<typeof useAttachments>;

/** Manages the documents that are scoped to `conversation`. */
export function useAttachments(conversation: string | undefined, ensureConversation: () => Promise<string>) {
  const client = useQueryClient();
  const documents = useQuery({ ...documentsQuery(conversation), enabled: Boolean(conversation) }).data ?? [];
  const files = documents.filter((file) => file.conversation_id === conversation);
  const onSettled = () => client.invalidateQueries({ queryKey: ["documents"] });
  const uploadMutation = useMutation({
    mutationFn: async (droppedFiles: DroppedFile[]) => {
      const conversation_id = await ensureConversation();
      for (const { file, path } of droppedFiles) {
        await uploadDocument(file, { conversation_id, origin: path }).then(
          ({ name, replaced }) => replaced && toast(`${name} replaced the attachment of the same name.`),
          (error: Error) => toast.error(error.message),
        );
      }
    },
    onSettled,
  });
  const deleteMutation = useMutation({
    mutationFn: (document: string) =>
      api.DELETE("/api/v1/documents/{document}", { params: { path: { document } } }),
    onSettled,
  });
  return {
    files,
    isUploading: uploadMutation.isPending,
    // A question sent before parsing ends would be answered without these files.
    isParsing: uploadMutation.isPending || files.some(isAwaitingParse),
    add: (droppedFiles: DroppedFile[]) => droppedFiles.length > 0 && uploadMutation.mutate(droppedFiles),
    remove: deleteMutation.mutate,
  };
}

export function AttachmentList({ files, remove }: Attachments) {
  if (!files.length) return null;
  return (
    <ul aria-label="Attachments" className="flex max-h-28 flex-wrap gap-1.5 overflow-y-auto p-1">
      {files.map((file) => {
        const { id, name, error, warnings } = file;
        const isParsing = isAwaitingParse(file);
        const problem = error ?? warnings.join(" ");
        return (
          <li
            key={id}
            className="flex max-w-full items-center gap-1.5 rounded-lg bg-muted pl-2 text-[13px] [&>svg]:size-4 [&>svg]:shrink-0"
          >
            {problem ? (
              <CircleAlert className="text-destructive" />
            ) : isParsing ? (
              <LoaderCircle className="animate-spin" />
            ) : (
              <FileText />
            )}
            <span className="wrap-anywhere">
              {name} <span className="text-muted-foreground">{isParsing ? "Reading…" : problem}</span>
            </span>
            <IconButton label={`Remove ${name}`} className="size-7" onClick={() => remove(id)}>
              <X />
            </IconButton>
          </li>
        );
      })}
    </ul>
  );
}
