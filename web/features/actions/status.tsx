import { useEffect, useState } from "react";

import { RelativeTime } from "@/components/rows";
import { Alert } from "@/components/ui/alert";
import { Badge, type Tone } from "@/components/ui/badge";
import { formatDateTime, formatRelativeTime, humanizeName } from "@/lib/format";
import { useMe } from "@/lib/session";

import { FileLinks } from "./preview";
import type { Action } from "./use-action";

const TONES: Record<Action["status"], Tone> = {
  pending: "info",
  approved: "info",
  running: "info",
  done: "success",
  partly_done: "warning",
  outcome_unknown: "warning",
  failed: "danger",
  rejected: "neutral",
  expired: "neutral",
  withdrawn: "neutral",
};

/** Without a mail server, an approved email is saved as a draft in the outbox. */
const isUnsentEmail = ({ kind, status, files }: Action) =>
  kind === "email" && status === "done" && files.length > 0;

export function ActionStatus({ action }: { action: Action }) {
  const { status, cannot_approve } = action;
  if (isUnsentEmail(action)) return <Badge tone="warning">Saved, not sent</Badge>;
  const pendingLabel = cannot_approve ? "Waiting for someone else" : "Awaiting approval";
  return <Badge tone={TONES[status]}>{status === "pending" ? pendingLabel : humanizeName(status)}</Badge>;
}

export function ActionRequester({ action }: { action: Action }) {
  const me = useMe();
  const { proposed_by, requester, decided_by, decider, created_at } = action;
  return (
    <span className="text-[13px] text-muted-foreground">
      Asked for by {proposed_by === me.id ? "you" : requester} <RelativeTime timestamp={created_at} />
      {me.team && decider && ` · decided by ${decided_by === me.id ? "you" : decider}`}
    </span>
  );
}

export function ActionExpiry({ action: { status, expires_at } }: { action: Action }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  if (status !== "pending") return null;
  return (
    <time
      dateTime={expires_at}
      title={formatDateTime(expires_at)}
      className="text-[13px] text-muted-foreground"
    >
      Expires {formatRelativeTime(expires_at, now)}
    </time>
  );
}

export function ActionOutcome({ action }: { action: Action }) {
  const { outcome, status, files, proposed_by } = action;
  const isInMyOutbox = useMe().id === proposed_by;
  return (
    <div role="status" className="grid grid-cols-1 gap-2 empty:hidden">
      {outcome && <Alert tone={isUnsentEmail(action) ? "warning" : TONES[status]}>{outcome}</Alert>}
      {isInMyOutbox && files.length > 0 && <FileLinks names={files} basePath="outbox" />}
    </div>
  );
}
