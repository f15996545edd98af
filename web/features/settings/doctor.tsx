import { useQuery } from "@tanstack/react-query";
import { Stethoscope } from "lucide-react";

import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, ErrorAlert } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { formatCount, formatRelativeTime, humanizeName } from "@/lib/format";

export const STATUS_STYLES = {
  ok: ["OK", "success"],
  note: ["Note", "warning"],
  fault: ["Fault", "danger"],
} as const;

export function Doctor() {
  // The checks load the models, so they run only on request. The query cache keeps the report across tabs.
  const report = useQuery({
    queryKey: ["doctor"],
    queryFn: () => unwrap(api.POST("/api/v1/doctor")),
    enabled: false,
    retry: false,
  });
  return (
    <Section
      title="Doctor"
      description="Checks each part of the installation, and says how to fix what is wrong."
      actions={
        <Button busy={report.isFetching} onClick={() => report.refetch()}>
          <Stethoscope /> Run the checks
        </Button>
      }
    >
      {report.error && <ErrorAlert error={report.error} />}
      {report.data && !report.isFetching ? (
        <Report checks={report.data.checks} timestamp={new Date(report.dataUpdatedAt).toISOString()} />
      ) : (
        <EmptyState
          icon={Stethoscope}
          title={report.isFetching ? "Checking…" : "No report yet"}
          description="The models are timed, which can take a minute."
        />
      )}
    </Section>
  );
}

function Report({ checks, timestamp }: { checks: Schemas["Check"][]; timestamp: string }) {
  const faultCount = checks.filter(({ status }) => status === "fault").length;
  return (
    <>
      <Alert
        tone={faultCount ? "danger" : "success"}
        title={`${faultCount ? formatCount(faultCount, "fault") : "No fault"} found ${formatRelativeTime(timestamp)}`}
      />
      <Rows>
        {checks.map(({ name, status, detail, remedy }, index) => (
          <Row
            key={index}
            title={humanizeName(name)}
            detail={
              <>
                {detail}
                {remedy && <p className="mt-1 text-foreground">{remedy}</p>}
              </>
            }
          >
            <Badge tone={STATUS_STYLES[status][1]}>{STATUS_STYLES[status][0]}</Badge>
          </Row>
        ))}
      </Rows>
    </>
  );
}
