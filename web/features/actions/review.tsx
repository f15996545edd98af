"use client";

import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Check, Pencil } from "lucide-react";
import { useState } from "react";

import { ErrorAlert } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Dialog, DialogContent, DialogFooter } from "@/components/ui/dialog";
import { Field, Input } from "@/components/ui/input";
import { api, unwrap } from "@/lib/api/client";
import { useMe } from "@/lib/session";

import { ActionEditor } from "./editor";
import { ActionPreview } from "./preview";
import { ActionExpiry, ActionOutcome, ActionRequester, ActionStatus } from "./status";
import { type Action, useAction } from "./use-action";

function ActionReview({ action: initialAction }: { action: Action }) {
  const client = useQueryClient();
  const action = useAction(initialAction);
  const me = useMe();
  const [reason, setReason] = useState("");
  const [editing, setEditing] = useState(false);
  // The version displayed on mount. A later version must be acknowledged before approval.
  const [acknowledgedVersion, setAcknowledgedVersion] = useState(action.version);

  function acknowledgeVersion(updatedAction: Action) {
    client.setQueryData(["actions", "one", updatedAction.id], updatedAction);
    setAcknowledgedVersion(updatedAction.version);
    setEditing(false);
  }

  const decide = useMutation({
    mutationFn: (decision: "approve" | "reject") =>
      unwrap(
        api.POST(`/api/v1/hitl/{action_id}/${decision}`, {
          params: { path: { action_id: action.id } },
          body: { version: acknowledgedVersion, ...(decision === "reject" && { reason }) },
        }),
      ),
    onSuccess: acknowledgeVersion,
    onSettled: () => void client.invalidateQueries({ queryKey: ["actions"] }),
    meta: { inline: true },
  });

  const isPending = action.status === "pending";
  const isChanged = isPending && acknowledgedVersion !== action.version;
  const getDecisionProps = (kind: "approve" | "reject") => ({
    busy: decide.isPending && decide.variables === kind,
    disabled: decide.isPending || isChanged,
    onClick: () => decide.mutate(kind),
  });
  if (editing && isPending)
    return <ActionEditor action={action} onSaved={acknowledgeVersion} onCancel={() => setEditing(false)} />;
  return (
    <div className="grid grid-cols-1 gap-3">
      <div className="flex flex-wrap items-center gap-x-4 gap-y-2">
        <ActionStatus action={action} />
        {action.version > 1 && <Badge>Edited</Badge>}
        {me.team && <ActionRequester action={action} />}
        <ActionExpiry action={action} />
      </div>
      <ActionPreview action={action} />
      <ActionOutcome action={action} />
      {decide.error && <ErrorAlert error={decide.error} />}
      {isChanged && (
        <Alert tone="warning" title="This was edited while you had it open">
          <Button variant="outline" size="sm" onClick={() => acknowledgeVersion(action)}>
            I have read the new version
          </Button>
        </Alert>
      )}
      {isPending && action.cannot_approve && <Alert tone="info">{action.cannot_approve}</Alert>}
      {isPending && action.proposed_by !== me.id && (
        <Field label="Reason, if you reject it" hint={`Optional. ${action.requester} will see it.`}>
          <Input value={reason} maxLength={500} onChange={({ target }) => setReason(target.value)} />
        </Field>
      )}
      {isPending && (
        <DialogFooter>
          <Button
            variant="ghost"
            className="mr-auto"
            disabled={decide.isPending}
            onClick={() => setEditing(true)}
          >
            <Pencil /> Edit
          </Button>
          <Button variant="outline" {...getDecisionProps("reject")}>
            Reject
          </Button>
          {!action.cannot_approve && (
            <Button {...getDecisionProps("approve")}>
              <Check /> Approve
            </Button>
          )}
        </DialogFooter>
      )}
    </div>
  );
}

type DialogProps = { action: Action; open: boolean; onOpenChange: (open: boolean) => void };

export function ApprovalDialog({ action, ...state }: DialogProps) {
  const { preview, status, cannot_approve } = useAction(action);
  return (
    <Dialog {...state}>
      <DialogContent
        title={preview.summary}
        description={
          status === "pending" &&
          `Nothing happens until ${cannot_approve ? "it is approved" : "you approve it"}.`
        }
        className="max-w-2xl"
      >
        <ActionReview action={action} />
      </DialogContent>
    </Dialog>
  );
}
