import { useState } from "react";

import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";

import { ApprovalDialog } from "./review";
import { ActionExpiry, ActionOutcome, ActionStatus } from "./status";
import { type Action, useAction } from "./use-action";

/**
 * A proposed action in a conversation. The dialog never opens automatically, which would steal keyboard
 * focus.
 */
export function ActionCard({ action: proposed }: { action: Action }) {
  const action = useAction(proposed);
  const [open, setOpen] = useState(false);
  const canApprove = action.status === "pending" && !action.cannot_approve;
  return (
    <Card className="grid grid-cols-1 gap-3 text-sm">
      <div className="flex flex-wrap items-center justify-between gap-3">
        <div className="grid min-w-0 gap-1.5">
          <p className="font-medium wrap-anywhere">{action.preview.summary}</p>
          <div className="flex flex-wrap items-center gap-2">
            <ActionStatus action={action} />
            <ActionExpiry action={action} />
          </div>
        </div>
        <Button variant={canApprove ? "default" : "outline"} onClick={() => setOpen(true)}>
          {canApprove ? "Review" : "Details"}
        </Button>
      </div>
      {action.cannot_approve && <p className="text-muted-foreground">{action.cannot_approve}</p>}
      <ActionOutcome action={action} />
      <ApprovalDialog action={action} open={open} onOpenChange={setOpen} />
    </Card>
  );
}
