import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";

import { Row, Rows } from "@/components/rows";
import { QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { getKindStyle } from "@/features/actions/kinds";
import { ApprovalDialog } from "@/features/actions/review";
import { ActionExpiry, ActionRequester, ActionStatus } from "@/features/actions/status";
import type { Schemas } from "@/lib/api/client";

type Action = Schemas["Action"];

export function ActionList({ query, empty }: { query: UseQueryResult<Action[]>; empty: ReactNode }) {
  // Stored separately from the list, so that the dialog stays open after the action leaves the inbox.
  const [selected, setSelected] = useState<Action | null>(null);
  return (
    <>
      <QueryBoundary query={query} empty={empty}>
        {(actions) => (
          <Rows>
            {actions.map((action) => (
              <ActionRow key={action.id} action={action} onOpen={() => setSelected(action)} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
      {selected && <ApprovalDialog action={selected} open onOpenChange={() => setSelected(null)} />}
    </>
  );
}

function ActionRow({ action, onOpen }: { action: Action; onOpen: () => void }) {
  const Icon = getKindStyle(action.kind).icon;
  const isPending = action.status === "pending";
  const summary = action.outcome ?? action.preview.fields.Subject;
  const canApprove = isPending && !action.cannot_approve;
  const buttonLabel = canApprove ? "Review" : "Details";
  return (
    <Row
      leading={<Icon className="text-muted-foreground" />}
      title={action.preview.summary}
      detail={
        <>
          {summary && <p className="line-clamp-2">{summary}</p>}
          <ActionRequester action={action} />
        </>
      }
    >
      <ActionExpiry action={action} />
      {!canApprove && <ActionStatus action={action} />}
      <Button
        size="sm"
        variant={canApprove ? "default" : "outline"}
        aria-label={`${buttonLabel}: ${action.preview.summary}`}
        onClick={onOpen}
      >
        {buttonLabel}
      </Button>
    </Row>
  );
}
