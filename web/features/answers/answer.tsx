import { LayoutDashboard, ListTree, RotateCcw, Telescope } from "lucide-react";
import dynamic from "next/dynamic";
import Link from "next/link";
import { useState } from "react";

import { CopyButton } from "@/components/copy";
import { SampleBadge } from "@/components/sample-badge";
import { Alert } from "@/components/ui/alert";
import { Button, IconButton } from "@/components/ui/button";
import { ActionCard } from "@/features/actions/card";
import { PinButton } from "@/features/board/pin-button";
import { buildDashboardUrl } from "@/features/board/queries";
import { Result } from "@/features/results/result";
import { ScheduleButton } from "@/features/schedules/schedule-button";
import { RecordedTrace } from "@/features/trace/trace";
import { SourceDialog } from "@/features/viewer/viewer";
import type { Schemas } from "@/lib/api/client";
import { formatDuration } from "@/lib/format";

import { Citations, CitedText } from "./citations";
import { MarkButtons } from "./marks";
import { ReportDownloads } from "./report-downloads";
import { AnswerStatus, STATUSES } from "./status";
import { TableDownload } from "./table-download";

const Markdown = dynamic(() => import("@/components/markdown"));

type Answer = Schemas["Answer"];

type Props = {
  answer: Answer;
  request: Schemas["Question"];
  /** The standalone question that its only query answers. */
  question?: string;
  answeredAt?: string;
  nextTurnId?: string;
  mark: Schemas["Mark"] | null;
  onAsk?: (question: Schemas["Question"]) => void;
};

/**
 * `text` is self-contained for the CLI. Strips the reasons and action summaries, which are rendered
 * separately.
 */
function getBodyText({ text, reasons, actions }: Answer) {
  const shownElsewhere = [
    `I am not sure of this. ${reasons.join(" ")}`,
    ...actions.flatMap(({ preview, cannot_approve }) => [
      preview.summary,
      cannot_approve ?? "Nothing happens until you approve it.",
    ]),
  ];
  return shownElsewhere.reduce((rest, part) => rest.replace(part, ""), text).trim();
}

export function AnswerView({ answer, request, question, answeredAt, nextTurnId, mark, onAsk }: Props) {
  const { status, queries, citations, choices, reasons, memories, actions, agents } = answer;
  const [selected, setSelected] = useState<Schemas["Citation"] | null>(null);
  const [traceOpen, setTraceOpen] = useState(false);
  const { label, tone, icon } = STATUSES[status];

  const text = getBodyText(answer);
  const renderCitedText = (part: string) => (
    <CitedText text={part} citations={citations} onOpen={setSelected} />
  );
  // Only model-written prose is Markdown. Rows and quotations are rendered literally.
  const isProse =
    citations.length > 0 ||
    (!queries.length && agents.some((agent) => ["writer", "librarian", "researcher"].includes(agent)));
  const body =
    isProse && !answer.report_id ? (
      <Markdown text={text} renderText={renderCitedText} />
    ) : (
      <p className="whitespace-pre-wrap wrap-anywhere">{renderCitedText(text)}</p>
    );
  const isUnanswered = ["not_found", "blocked", "failed", "cancelled"].includes(status);
  // `retry_of` truncates the history before that turn. A retry of a retry keeps the original context.
  const retry = { ...request, retry_of: request.retry_of ?? answer.turn_id };

  return (
    <div className="grid grid-cols-1 gap-3">
      {isUnanswered ? (
        <Alert tone={tone} icon={icon} title={label} className="text-sm">
          {body}
        </Alert>
      ) : (
        text && body
      )}
      {answer.report_id && (
        <div className="flex flex-wrap gap-2">
          <Button asChild>
            <Link href={`/reports?id=${answer.report_id}`}>Open the report</Link>
          </Button>
          <ReportDownloads reportId={answer.report_id} />
        </div>
      )}
      {isProse && <TableDownload turnId={answer.turn_id} text={text} />}
      {(status === "unsure" || reasons.length > 0) && (
        <Alert tone="warning" title="Not sure. Check this before you rely on it" className="text-sm">
          {reasons.length > 0 && reasons.map((reason) => <p key={reason}>{reason}</p>)}
        </Alert>
      )}
      {choices.length > 0 && (
        <div role="group" aria-label="Choices" className="flex flex-wrap gap-2">
          {choices.map(({ label }) => (
            <Button
              key={label}
              variant="outline"
              className="h-auto min-h-9 shrink py-1.5 text-left whitespace-normal"
              disabled={!onAsk}
              // The server resolves `label` against the last answer in the history, which must be this one.
              onClick={() => onAsk?.({ ...request, message: label, retry_of: nextTurnId })}
            >
              {label}
            </Button>
          ))}
        </div>
      )}
      {answer.dashboard_id && (
        <Button asChild className="justify-self-start">
          <Link href={buildDashboardUrl(answer.dashboard_id)}>
            <LayoutDashboard /> Open the dashboard
          </Link>
        </Button>
      )}
      {actions.map((action) => (
        <ActionCard key={action.id} action={action} />
      ))}
      {queries.map((query, index) => (
        <Result
          key={index}
          conversationId={answer.conversation_id}
          query={query}
          answerText={answer.text}
          title={question ?? query.reading}
          actions={(displayedQuery, isEdited) => (
            <>
              <PinButton query={displayedQuery} question={isEdited ? undefined : question} />
              <ScheduleButton
                query={displayedQuery}
                title={isEdited ? undefined : question}
                writtenAt={isEdited ? undefined : answeredAt}
              />
            </>
          )}
        />
      ))}
      {citations.length > 0 && <Citations citations={citations} onOpen={setSelected} />}
      {memories.length > 0 && (
        <p className="text-[13px] text-muted-foreground">
          You told me earlier: {memories.map(({ text }) => `“${text}”`).join(" ")}
        </p>
      )}
      <div className="flex flex-wrap items-center gap-x-2 gap-y-1">
        {status === "answered" && queries.length + citations.length > 0 && <AnswerStatus status={status} />}
        {answer.sample && <SampleBadge />}
        <div className="-ml-1 flex flex-wrap items-center">
          <MarkButtons turnId={answer.turn_id} mark={mark} />
          <CopyButton label="Copy the answer" text={answer.text} />
          <IconButton label="Ask again" disabled={!onAsk} onClick={() => onAsk?.(retry)}>
            <RotateCcw />
          </IconButton>
          {request.effort !== "thorough" && (
            <Button
              variant="ghost"
              size="sm"
              aria-label="Ask thoroughly"
              title="Ask again thoroughly: slower, with more checks"
              disabled={!onAsk}
              onClick={() => onAsk?.({ ...retry, effort: "thorough" })}
            >
              <Telescope /> <span className="max-sm:hidden">Ask thoroughly</span>
            </Button>
          )}
          <Button
            variant="ghost"
            size="sm"
            aria-expanded={traceOpen}
            onClick={() => setTraceOpen(!traceOpen)}
          >
            <ListTree /> Trace · {formatDuration(answer.usage.seconds)}
          </Button>
        </div>
      </div>
      {traceOpen && <RecordedTrace turnId={answer.turn_id} />}
      <SourceDialog citation={selected} onClose={() => setSelected(null)} />
    </div>
  );
}
