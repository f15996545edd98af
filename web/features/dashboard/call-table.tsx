import { Route } from "lucide-react";
import { useState } from "react";

import { IconButton } from "@/components/ui/button";
import { Dialog, DialogContent } from "@/components/ui/dialog";
import { Table } from "@/components/ui/table";
import { RecordedTrace } from "@/features/trace/trace";
import { UserName } from "@/features/users/user-name";
import type { Schemas } from "@/lib/api/client";
import { formatDateTime, formatDuration, formatNumber, humanizeName } from "@/lib/format";
import { useMe } from "@/lib/session";

type Call = Schemas["ModelCall"];

export function CallTable({ calls }: { calls: Call[] }) {
  const me = useMe();
  const [tracedCall, setTracedCall] = useState<Call | null>(null);
  return (
    <>
      <Table label="Model calls" className="whitespace-nowrap tabular-nums">
        <thead>
          <tr>
            <th className="w-full min-w-56">Question</th>
            <th>Agent and model</th>
            <th className="text-right">Tokens in</th>
            <th className="text-right">Out</th>
            <th className="text-right">Latency</th>
            <th>Trace</th>
          </tr>
        </thead>
        <tbody>
          {calls.map((call) => (
            <tr key={call.id}>
              <td className="whitespace-normal wrap-anywhere">
                {call.question_preview || <i className="text-muted-foreground">Private or deleted</i>}
                <p className="text-xs text-muted-foreground">
                  {formatDateTime(call.at)} · <UserName id={call.caller_id} />
                </p>
                {call.error && <p className="text-[13px] text-destructive">Failed: {call.error}</p>}
              </td>
              <td>
                {humanizeName(call.agent)}
                <p
                  className="max-w-56 truncate text-xs text-muted-foreground"
                  title={`${call.model}, at temperature ${call.temperature}`}
                >
                  {call.model}
                </p>
              </td>
              <td className="text-right">
                {formatNumber(call.prompt_tokens)}
                {call.cached_tokens > 0 && (
                  <p className="text-xs text-muted-foreground">{formatNumber(call.cached_tokens)} cached</p>
                )}
              </td>
              <td className="text-right">{formatNumber(call.completion_tokens)}</td>
              <td className="text-right">{formatDuration(call.seconds)}</td>
              <td>
                {call.turn_id && call.question_preview && call.caller_id === me.id && (
                  <IconButton label="Show the trace" onClick={() => setTracedCall(call)}>
                    <Route />
                  </IconButton>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </Table>
      {tracedCall?.turn_id && (
        <Dialog open onOpenChange={() => setTracedCall(null)}>
          <DialogContent title="Trace" description={tracedCall.question_preview} placement="right">
            <RecordedTrace turnId={tracedCall.turn_id} />
          </DialogContent>
        </Dialog>
      )}
    </>
  );
}
