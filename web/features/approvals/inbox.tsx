import { useQuery } from "@tanstack/react-query";
import { Inbox as InboxIcon } from "lucide-react";

import { EmptyState } from "@/components/states";
import { pendingActionsQuery } from "@/lib/api/queries";
import { useMe } from "@/lib/session";

import { ActionList } from "./action-list";

export function Inbox() {
  const { team, role } = useMe();
  const query = useQuery({
    ...pendingActionsQuery,
    select: (actions) => actions.toSorted((a, b) => Number(!b.cannot_approve) - Number(!a.cannot_approve)),
  });
  return (
    <ActionList
      query={query}
      empty={
        <EmptyState
          icon={InboxIcon}
          title="Nothing is waiting"
          description={
            team && role !== "member"
              ? "When you or a colleague ask for an email, a file, a webhook or a change to a database, it waits here."
              : "Ask in the chat for an email, a file, a webhook or a change to a database. It will wait here for approval."
          }
        />
      }
    />
  );
}
