import { useQuery } from "@tanstack/react-query";

import { Row, Rows } from "@/components/rows";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Badge, type Tone } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Dialog, DialogContent, DialogTrigger } from "@/components/ui/dialog";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { formatDateTime, humanizeName } from "@/lib/format";

import { isInApp } from "./definition";
import { buildScheduleParams } from "./queries";

const TONES: Record<Schemas["ScheduleRun"]["status"], Tone> = {
  pending: "info",
  not_triggered: "neutral",
  done: "success",
  partly_done: "warning",
  outcome_unknown: "warning",
  failed: "danger",
};

export function HistoryDialog({ schedule }: { schedule: Schemas["ScheduledQuery"] }) {
  const { id, title, summary, definition } = schedule;
  return (
    <Dialog>
      <DialogTrigger asChild>
        <Button variant="outline" size="sm" aria-label={`History of ${title}`}>
          History
        </Button>
      </DialogTrigger>
      <DialogContent title={title} description={summary} className="max-w-2xl">
        {definition && (
          <pre className="rounded-xl bg-muted p-3 text-xs whitespace-pre-wrap wrap-anywhere">
            {definition.sql}
          </pre>
        )}
        <RunList scheduleId={id} isInApp={isInApp(definition)} />
      </DialogContent>
    </Dialog>
  );
}

function RunList({ scheduleId, isInApp }: { scheduleId: string; isInApp: boolean }) {
  const query = useQuery({
    queryKey: ["schedules", "runs", scheduleId],
    queryFn: () => unwrap(api.GET("/api/v1/schedules/{schedule_id}/runs", buildScheduleParams(scheduleId))),
    staleTime: 0,
  });
  return (
    <QueryBoundary query={query} empty={<EmptyState title="It has not run yet" />}>
      {(runs) => (
        <Rows>
          {runs.map(({ id, due_at, status, outcome }) => (
            <Row
              key={id}
              title={formatDateTime(due_at)}
              detail={isInApp && status === "done" ? "Delivered in the app." : outcome}
            >
              <Badge tone={TONES[status]}>{humanizeName(status)}</Badge>
            </Row>
          ))}
        </Rows>
      )}
    </QueryBoundary>
  );
}
