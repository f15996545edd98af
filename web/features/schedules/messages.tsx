import { useQuery } from "@tanstack/react-query";

import { EmptyState, QueryBoundary } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Dialog, DialogContent, DialogTrigger } from "@/components/ui/dialog";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatDateTime } from "@/lib/format";

import { buildScheduleParams } from "./queries";

/** The messages that a schedule has delivered in the app. Opening them marks them as read. */
export function MessagesDialog({ schedule }: { schedule: Schemas["ScheduledQuery"] }) {
  const { id, title, summary, unread_count } = schedule;
  const markRead = useApiMutation(
    () => api.POST("/api/v1/schedules/{schedule_id}/read", buildScheduleParams(id)),
    { invalidates: ["schedules"] },
  );
  return (
    <Dialog onOpenChange={(isOpen) => isOpen && unread_count > 0 && markRead.mutate()}>
      {unread_count > 0 && <Badge tone="info">{unread_count} unread</Badge>}
      <DialogTrigger asChild>
        <Button variant="outline" size="sm" aria-label={`Messages of ${title}`}>
          Messages
        </Button>
      </DialogTrigger>
      <DialogContent title={title} description={summary} className="max-w-2xl">
        <MessageList scheduleId={id} />
      </DialogContent>
    </Dialog>
  );
}

function MessageList({ scheduleId }: { scheduleId: string }) {
  const query = useQuery({
    queryKey: ["schedules", "messages", scheduleId],
    queryFn: () =>
      unwrap(
        api.GET("/api/v1/schedules/{schedule_id}/runs", {
          params: { path: { schedule_id: scheduleId }, query: { status: "done" } },
        }),
      ),
    staleTime: 0,
  });
  return (
    <QueryBoundary query={query} empty={<EmptyState title="No messages yet" />}>
      {(runs) => (
        <ul className="grid min-w-0 grid-cols-1 gap-4">
          {runs.map(({ id, due_at, outcome }) => (
            <li key={id}>
              <p className="mb-1.5 font-medium">{formatDateTime(due_at)}</p>
              <pre className="rounded-xl bg-muted p-3 text-xs whitespace-pre-wrap wrap-anywhere">
                {outcome}
              </pre>
            </li>
          ))}
        </ul>
      )}
    </QueryBoundary>
  );
}
