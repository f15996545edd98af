import { useQuery } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { useState } from "react";

import { Page } from "@/components/page";
import { SampleBadge } from "@/components/sample-badge";
import { QueryBoundary } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Citations, CitedText } from "@/features/answers/citations";
import { ReportDownloads } from "@/features/answers/report-downloads";
import { Result } from "@/features/results/result";
import { SourceDialog } from "@/features/viewer/viewer";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatDateTime } from "@/lib/format";

import { RevisionForm } from "./revision-form";

type Citation = Schemas["Citation"];

export function ReportPage({ reportId }: { reportId: string }) {
  const request = { params: { path: { report_id: reportId } } };
  const report = useQuery({
    queryKey: ["report", reportId],
    queryFn: () => unwrap(api.GET("/api/v1/reports/{report_id}", request)),
    staleTime: 0,
  });
  const refresh = useApiMutation(() => api.POST("/api/v1/reports/{report_id}/refresh", request), {
    invalidates: ["report"],
  });
  const loaded = report.error ? undefined : report.data;
  return (
    <Page
      title={loaded?.title ?? "Report"}
      description={
        loaded && (
          <>
            Data as of {formatDateTime(loaded.data_as_of)} {loaded.sample && <SampleBadge />}
          </>
        )
      }
      actions={
        loaded && (
          <>
            <Button variant="outline" busy={refresh.isPending} onClick={() => refresh.mutate()}>
              <RefreshCw /> Refresh
            </Button>
            <ReportDownloads reportId={reportId} />
          </>
        )
      }
    >
      <QueryBoundary query={report}>
        {(data) => (
          <div className="grid max-w-3xl grid-cols-1 gap-8">
            <RevisionForm reportId={reportId} />
            <ReportBody key={data.version} report={data} />
          </div>
        )}
      </QueryBoundary>
    </Page>
  );
}

function ReportBody({ report: { summary, sections } }: { report: Schemas["Report"] }) {
  const [selected, setSelected] = useState<Citation | null>(null);
  const citations = sections.flatMap((section) => section.citations);
  const renderProse = (text: string) => (
    <p dir="auto" className="text-[15px] leading-relaxed whitespace-pre-wrap wrap-anywhere">
      <CitedText text={text} citations={citations} onOpen={setSelected} />
    </p>
  );
  return (
    <>
      {summary && <div className="rounded-xl bg-muted p-4">{renderProse(summary)}</div>}
      {sections.map(({ heading, status, text, query, display, notes, caveats, citations: cited }, index) => {
        const remarks = [...notes, ...caveats].join(" ");
        return (
          <section key={index} aria-label={heading} className="grid grid-cols-1 gap-3">
            <h2 dir="auto" className="text-base font-semibold wrap-anywhere">
              {heading}
            </h2>
            {status === "unanswered" ? <Alert tone="warning">{text}</Alert> : renderProse(text)}
            {status === "unsure" ? (
              <Alert tone="warning" title="Not sure. Check this before you rely on it">
                {remarks}
              </Alert>
            ) : (
              remarks && <p className="text-[13px] text-muted-foreground">{remarks}</p>
            )}
            {query && display !== "none" && (
              <Result
                query={display === "table" ? { ...query, chart: null } : query}
                title={heading}
                answerText={remarks}
              />
            )}
            {cited.length > 0 && <Citations citations={cited} onOpen={setSelected} />}
          </section>
        );
      })}
      <SourceDialog citation={selected} onClose={() => setSelected(null)} />
    </>
  );
}
