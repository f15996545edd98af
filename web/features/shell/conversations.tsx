import { Download, Ellipsis, Pencil, Trash2 } from "lucide-react";
import Link from "next/link";
import { useRouter, useSearchParams } from "next/navigation";
import { useState } from "react";

import { RenameDialog } from "@/components/rename-dialog";
import { ShowOlderButton } from "@/components/rows";
import { SearchInput } from "@/components/search-input";
import { QueryBoundary } from "@/components/states";
import { IconButton } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { Menu, MenuItem } from "@/components/ui/dropdown-menu";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { PAGE_SIZE, usePaginatedQuery } from "@/lib/api/use-paginated-query";
import { formatCount } from "@/lib/format";
import { cn } from "@/lib/utils";

export function Conversations() {
  const [search, setSearch] = useState("");
  const list = usePaginatedQuery<Schemas["Conversation"]>(["conversations", search], ({ length: offset }) =>
    unwrap(api.GET("/api/v1/conversations", { params: { query: { search, offset, limit: PAGE_SIZE } } })),
  );
  return (
    <nav aria-label="Conversations" className="flex min-h-44 flex-1 flex-col gap-2 border-t pt-3">
      <SearchInput
        label="Search conversations"
        className="[&_input]:border-transparent [&_input]:bg-transparent [&_input]:hover:bg-accent"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      <div className="-m-1 min-h-0 flex-1 overflow-y-auto p-1">
        <QueryBoundary
          query={list}
          empty={
            <p className="px-2.5 text-[13px] text-muted-foreground">
              {search ? "No conversation has those words." : "Your conversations will be listed here."}
            </p>
          }
        >
          {(conversations) =>
            conversations.map((conversation) => <ConversationRow key={conversation.id} {...conversation} />)
          }
        </QueryBoundary>
        <ShowOlderButton query={list} />
      </div>
    </nav>
  );
}

function ConversationRow({ id, title, open_review_count }: Schemas["Conversation"]) {
  const router = useRouter();
  const isOpen = useSearchParams().get("c") === id;
  const [dialog, setDialog] = useState<"rename" | "delete" | null>(null);
  const params = { path: { conversation_id: id } };
  const closeDialog = () => setDialog(null);
  const renameConversation = (title: string) =>
    api.PATCH("/api/v1/conversations/{conversation_id}", { params, body: { title } });
  const remove = useApiMutation(
    () => {
      if (isOpen) router.replace("/");
      return api.DELETE("/api/v1/conversations/{conversation_id}", { params });
    },
    { invalidates: ["conversations", "actions", "reviews"] },
  );
  return (
    <div
      className={cn("group flex items-center rounded-lg hover:bg-accent", isOpen && "bg-accent font-medium")}
    >
      <Link
        href={`/?c=${id}`}
        prefetch={false}
        title={title}
        aria-current={isOpen ? "page" : undefined}
        className="min-w-0 flex-1 truncate rounded-lg py-1.5 pl-2.5"
      >
        {title}
      </Link>
      <Menu
        trigger={
          <IconButton
            label={`Options for ${title}`}
            className="group-focus-within:opacity-100 group-hover:opacity-100 aria-expanded:opacity-100 pointer-fine:opacity-0"
          >
            <Ellipsis />
          </IconButton>
        }
      >
        <MenuItem onSelect={() => setDialog("rename")}>
          <Pencil /> Rename
        </MenuItem>
        <MenuItem asChild>
          <a href={`/api/v1/conversations/${id}/export`} download>
            <Download /> Export
          </a>
        </MenuItem>
        <MenuItem onSelect={() => setDialog("delete")}>
          <Trash2 /> Delete
        </MenuItem>
      </Menu>
      {dialog === "rename" && (
        <RenameDialog
          name={title}
          invalidates={["conversations"]}
          rename={renameConversation}
          onClose={closeDialog}
        />
      )}
      <ConfirmDialog
        open={dialog === "delete"}
        onOpenChange={closeDialog}
        title="Delete this conversation?"
        description={`“${title}” and the files attached to it will be deleted for good.${open_review_count ? ` So will ${formatCount(open_review_count, "marked answer")} that no admin has reviewed yet.` : ""}`}
        confirmLabel="Delete"
        onConfirm={() => remove.mutate()}
      />
    </div>
  );
}
