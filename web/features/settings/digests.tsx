import { useQuery } from "@tanstack/react-query";
import { CalendarClock, Newspaper } from "lucide-react";
import dynamic from "next/dynamic";

import { RelativeTime, RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Dialog, DialogContent, DialogTrigger } from "@/components/ui/dialog";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { formatDateTime } from "@/lib/format";
import { useMe } from "@/lib/session";

import { NewDigestDialog } from "./new-digest";
import { settingsQuery } from "./queries";

const Markdown = dynamic(() => import("@/components/markdown"));

export function Digests() {
  const settings = useQuery({ ...settingsQuery, enabled: useMe().is_admin }).data;
  const isOff = settings?.settingsByName.web_search?.value === "off";
  const query = useQuery({
    queryKey: ["digests"],
    queryFn: async () => {
      const [schedules, digests] = await Promise.all([
        unwrap(api.GET("/api/v1/digest-schedules")),
        unwrap(api.GET("/api/v1/digests", { params: { query: { limit: 50 } } })),
      ]);
      return [...schedules, ...digests];
    },
    refetchInterval: ({ state }) => (state.data?.some(isInProgress) ? 2000 : 60_000),
  });
  return (
    <Section
      title="News digests"
      description="A summary of the news on a topic, made once or on a schedule."
      actions={<NewDigestDialog disabled={isOff} />}
    >
      <QueryBoundary
        query={query}
        empty={
          <EmptyState
            icon={Newspaper}
            title="No digests yet"
            description={isOff && "Choose a search provider above to make one."}
          />
        }
      >
        {(entries) => (
          <Rows>
            {entries.map((entry) =>
              "next_at" in entry ? (
                <Schedule key={entry.id} {...entry} />
              ) : (
                <Digest key={entry.id} {...entry} />
              ),
            )}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

const isInProgress = (entry: Schemas["Schedule"] | Schemas["Digest"]) =>
  "next_at" in entry ? Date.parse(entry.next_at) <= Date.now() : entry.status === "pending";

function Schedule({ id, topic, period, next_at }: Schemas["Schedule"]) {
  return (
    <Row
      leading={<CalendarClock className="text-primary" />}
      title={topic}
      detail={`Every ${period} · next on ${formatDateTime(next_at)}`}
    >
      <RemoveButton
        verb="End"
        subject={`the schedule for ${topic}`}
        warning="The digests that it has made are kept."
        onRemove={() =>
          api.DELETE("/api/v1/digest-schedules/{schedule_id}", { params: { path: { schedule_id: id } } })
        }
        invalidates={["digests"]}
      />
    </Row>
  );
}

function Digest({ id, topic, period, status, markdown, error, created_at }: Schemas["Digest"]) {
  return (
    <Row
      leading={<Newspaper className="text-muted-foreground" />}
      title={topic}
      detail={
        <>
          One {period} of news · <RelativeTime timestamp={created_at} />
          {error && <p className="text-destructive">{error}</p>}
        </>
      }
    >
      {status === "pending" && <Badge tone="info">Being made</Badge>}
      {markdown && (
        <Dialog>
          <DialogTrigger asChild>
            <Button variant="outline" size="sm" aria-label={`Read the digest on ${topic}`}>
              Read
            </Button>
          </DialogTrigger>
          <DialogContent title="News digest" className="max-w-2xl">
            <Markdown text={markdown} links />
          </DialogContent>
        </Dialog>
      )}
      <RemoveButton
        verb="Delete"
        subject={`the digest on ${topic}`}
        warning="It will be deleted for good."
        onRemove={() => api.DELETE("/api/v1/digests/{digest_id}", { params: { path: { digest_id: id } } })}
        invalidates={["digests"]}
      />
    </Row>
  );
}
