"use client";

import { useQuery } from "@tanstack/react-query";
import { Check, LoaderCircle, Minus, X } from "lucide-react";

import { QueryBoundary } from "@/components/states";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { TurnEvent } from "@/lib/api/turn-stream";
import { formatDuration, formatNumber, formatPercent, humanizeName } from "@/lib/format";
import { cn } from "@/lib/utils";

import { formatVerdict, type Span, type Step, toSteps } from "./steps";

export function RecordedTrace({ turnId }: { turnId: string }) {
  const trace = useQuery({
    queryKey: ["trace", turnId],
    queryFn: () =>
      unwrap(api.GET("/api/v1/turns/{turn_id}/trace", { params: { path: { turn_id: turnId } } })),
  });
  return (
    <QueryBoundary query={trace}>
      {(recorded) => <Trace events={recorded.map(({ event }) => event)} />}
    </QueryBoundary>
  );
}

export function Trace({ events }: { events: TurnEvent[] }) {
  const usage = events.findLast((event) => event.type === "complete")?.usage;
  return (
    <div
      role="group"
      aria-label="Trace"
      className="min-w-0 rounded-xl border bg-card text-[13px] leading-normal"
    >
      <ol className="grid grid-cols-1 gap-1.5 p-3 wrap-anywhere">
        {toSteps(events).map((step, index) => (
          <li key={index} className={cn(step.type !== "agent" && "ml-[7px] border-l pl-4")}>
            <StepLine step={step} isComplete={usage !== undefined} />
          </li>
        ))}
      </ol>
      {usage && <Usage {...usage} />}
    </div>
  );
}

function StepLine({ step, isComplete }: { step: Step; isComplete: boolean }) {
  switch (step.type) {
    case "agent":
    case "tool":
      return <SpanLine {...step} isComplete={isComplete} />;
    case "plan":
      return (
        <>
          <p>Plan: {step.goal}</p>
          <ol className="list-decimal pl-5 text-muted-foreground">
            {step.steps.map(({ goal, agent, needs }, index) => (
              <li key={index}>
                {goal} ({agent}
                {needs.length > 0 && `, after step ${needs.join(" and ")}`})
              </li>
            ))}
          </ol>
        </>
      );
    case "verdict":
      return formatVerdict(step);
    case "score":
      return (
        <>
          <p>Score {formatPercent(step.score)}</p>
          <p className="text-muted-foreground">
            {(["accuracy", "completeness", "grounding", "clarity"] as const)
              .map((part) => `${humanizeName(part)} ${formatPercent(step[part])}`)
              .join(" · ")}
          </p>
          {step.problems.map((problem) => (
            <p key={problem} className="text-warning">
              {problem}
            </p>
          ))}
        </>
      );
    case "hitl_required":
      return `Asked for approval: ${step.action.preview.summary}`;
    case "error":
      return <p className="text-destructive">{step.message}</p>;
  }
}

function SpanLine({
  type,
  name,
  detail,
  result,
  error,
  seconds: duration,
  isComplete,
}: Span & { isComplete: boolean }) {
  const Icon = error ? X : duration !== undefined ? Check : isComplete ? Minus : LoaderCircle;
  return (
    <>
      <p className="flex items-center gap-2">
        {type === "agent" && (
          <Icon className={cn("size-4 text-muted-foreground", Icon === LoaderCircle && "animate-spin")} />
        )}
        <span className={cn(type === "agent" && "font-medium")}>{humanizeName(name)}</span>
        {duration !== undefined && (
          <span className="ml-auto text-xs text-muted-foreground tabular-nums">
            {formatDuration(duration)}
          </span>
        )}
      </p>
      {[...new Set([detail, result])].filter(Boolean).map((text) => (
        <p key={text} className="text-xs whitespace-pre-wrap text-muted-foreground">
          {text}
        </p>
      ))}
      {error && <p className="pl-6 text-destructive">{error}</p>}
    </>
  );
}

function Usage(usage: Schemas["Usage"]) {
  const metrics = {
    Time: formatDuration(usage.seconds),
    "Model calls": formatNumber(usage.model_calls),
    "Tokens read": formatNumber(usage.prompt_tokens),
    "Of those, cached": formatNumber(usage.cached_tokens),
    "Tokens written": formatNumber(usage.completion_tokens),
  };
  return (
    <dl className="flex flex-wrap gap-x-6 gap-y-2 border-t p-3">
      {Object.entries(metrics).map(([name, value]) => (
        <div key={name}>
          <dt className="text-xs text-muted-foreground">{name}</dt>
          <dd className="font-medium tabular-nums">{value}</dd>
        </div>
      ))}
    </dl>
  );
}
