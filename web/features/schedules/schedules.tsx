"use client";

import { useQuery } from "@tanstack/react-query";
import { Bell, CalendarClock, Pause, Play } from "lucide-react";

import { Page } from "@/components/page";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { IconButton } from "@/components/ui/button";
import { api, type Schemas } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatDateTime } from "@/lib/format";
import { useMe } from "@/lib/session";

import { isInApp } from "./definition";
import { HistoryDialog } from "./history";
import { MessagesDialog } from "./messages";
import { buildScheduleParams, schedulesQuery } from "./queries";

export function Schedules() {
  const query = useQuery(schedulesQuery);
  return (
    <Page title="Schedules" description="Results that are sent regularly, and alerts.">
      <QueryBoundary
        query={query}
        empty={
          <EmptyState
            icon={CalendarClock}
            title="Nothing is scheduled"
            description="After an answer, say “Send this to finance every Monday at 8”, or choose Schedule on its result."
          />
        }
      >
        {(schedules) => (
          <Rows>
            {schedules.map((schedule) => (
              <ScheduleRow key={schedule.id} schedule={schedule} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Page>
  );
}

function ScheduleRow({ schedule }: { schedule: Schemas["ScheduledQuery"] }) {
  const { id, title, summary, definition, next_at, pause_reason, error, owner, owner_name } = schedule;
  const isOwn = useMe().id === owner;
  const toggle = useApiMutation(
    () =>
      api.POST(`/api/v1/schedules/{schedule_id}/${next_at ? "pause" : "resume"}`, buildScheduleParams(id)),
    { invalidates: ["schedules"] },
  );
  const Icon = definition?.alert ? Bell : CalendarClock;
  return (
    <Row
      leading={<Icon className={next_at ? "text-primary" : "text-muted-foreground"} />}
      title={title}
      detail={
        <>
          <p>{summary}</p>
          <p>
            {next_at ? `Next run: ${formatDateTime(next_at)}` : pause_reason}
            {!isOwn && ` · Owner: ${owner_name}`}
          </p>
          {error && <p className="text-destructive">{error}</p>}
        </>
      }
    >
      {error && <Badge tone="danger">Failing</Badge>}
      {!next_at && <Badge>Paused</Badge>}
      {isInApp(definition) && <MessagesDialog schedule={schedule} />}
      <HistoryDialog schedule={schedule} />
      <IconButton
        label={`${next_at ? "Pause" : "Resume"} ${title}`}
        busy={toggle.isPending}
        onClick={() => toggle.mutate()}
      >
        {next_at ? <Pause /> : <Play />}
      </IconButton>
      <RemoveButton
        verb="Delete"
        subject={title}
        warning="It will not run again. Scheduling it again needs a new approval."
        onRemove={() => api.DELETE("/api/v1/schedules/{schedule_id}", buildScheduleParams(id))}
        invalidates={["schedules"]}
      />
    </Row>
  );
}
