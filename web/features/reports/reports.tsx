"use client";

import { useQuery } from "@tanstack/react-query";
import { FileChartColumn, Trash2 } from "lucide-react";
import Link from "next/link";
import { useState } from "react";

import { Page } from "@/components/page";
import { SampleBadge } from "@/components/sample-badge";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { Button, IconButton } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatDateTime } from "@/lib/format";
import { useSearchParam } from "@/lib/use-search-param";

import { ReportPage } from "./report-page";

export function Reports() {
  const [reportId] = useSearchParam("id");
  return reportId ? <ReportPage key={reportId} reportId={reportId} /> : <ReportList />;
}

function ReportList() {
  const reports = useQuery({
    queryKey: ["report-list"],
    queryFn: () => unwrap(api.GET("/api/v1/reports")),
    staleTime: 0,
  });
  return (
    <Page title="Reports" description="Written in the chat. Revise, refresh and download them here.">
      <QueryBoundary
        query={reports}
        empty={
          <EmptyState
            icon={FileChartColumn}
            title="No reports yet"
            description="Ask for one, such as “Write a one-page report on last year’s sales”."
          >
            <Button asChild>
              <Link href="/">Go to the chat</Link>
            </Button>
          </EmptyState>
        }
      >
        {(items) => (
          <ul className="divide-y rounded-xl border bg-card">
            {items.map((report) => (
              <ReportRow key={report.id} report={report} />
            ))}
          </ul>
        )}
      </QueryBoundary>
    </Page>
  );
}

function ReportRow({ report }: { report: Schemas["ReportInfo"] }) {
  const [isDeleting, setDeleting] = useState(false);
  const deletion = useApiMutation(
    () => api.DELETE("/api/v1/reports/{report_id}", { params: { path: { report_id: report.id } } }),
    { invalidates: ["report-list"] },
  );
  return (
    <li className="flex items-center gap-3 px-4 py-3">
      <div className="mr-auto grid min-w-0 gap-1">
        <Link href={`/reports?id=${report.id}`} className="font-medium wrap-anywhere hover:underline">
          {report.title}
        </Link>
        <p className="flex flex-wrap items-center gap-2 text-xs text-muted-foreground">
          Data as of {formatDateTime(report.data_as_of)}
          {report.sample && <SampleBadge />}
          {report.withheld && <Badge tone="warning">Withheld</Badge>}
        </p>
      </div>
      <IconButton label={`Delete ${report.title}`} onClick={() => setDeleting(true)}>
        <Trash2 />
      </IconButton>
      <ConfirmDialog
        open={isDeleting}
        onOpenChange={setDeleting}
        title="Delete this report?"
        description={`“${report.title}” will be deleted. Its conversation stays.`}
        confirmLabel="Delete"
        onConfirm={() => deletion.mutate()}
      />
    </li>
  );
}
