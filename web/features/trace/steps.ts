import type { TurnEvent } from "@/lib/api/turn-stream";
import { humanizeName } from "@/lib/format";

type EventOf<Type> = Extract<TurnEvent, { type: Type }>;

export type Span = {
  type: "agent" | "tool";
  name: string;
  detail?: string;
  result?: string;
  error?: string | null;
  /** Undefined while the span is open. */
  seconds?: number;
};

export type Step = Span | EventOf<"plan" | "verdict" | "score" | "error" | "hitl_required">;

/**
 * Pairs start and end events into spans. Agents may overlap, so an end closes the oldest open span of its
 * name.
 */
export function toSteps(events: TurnEvent[]) {
  const steps: Step[] = [];
  const closeSpan = (type: Span["type"], name: string, end: Partial<Span>) => {
    const openSpans = steps.find(
      (step) => step.type === type && step.name === name && step.seconds === undefined,
    );
    if (openSpans) Object.assign(openSpans, end);
  };
  for (const event of events) {
    switch (event.type) {
      case "agent_start":
        steps.push({ type: "agent", name: event.agent });
        break;
      case "agent_end":
        closeSpan("agent", event.agent, { seconds: event.seconds, error: event.error });
        break;
      case "tool_start":
        steps.push({ type: "tool", name: event.tool, detail: event.detail });
        break;
      case "tool_end":
        closeSpan("tool", event.tool, { seconds: event.seconds, result: event.detail });
        break;
      case "plan":
      case "verdict":
      case "score":
      case "error":
      case "hitl_required":
        steps.push(event);
    }
  }
  return steps;
}

const ACTIVITY_LABELS: Record<string, string> = {
  supervisor: "Choosing where to look",
  planner: "Planning the steps",
  analyst: "Asking the database",
  librarian: "Reading the documents",
  researcher: "Searching the web",
  writer: "Writing",
  reporter: "Writing the report",
  plan_report: "Planning the report",
  critic: "Checking the answer",
  executor: "Preparing the action",
  draft_query: "Writing a query",
  run_query: "Running the query",
  draft_comparison: "Choosing what to compare",
  explain_change: "Breaking the change down",
  build_overview: "Examining the data",
  find_values: "Looking up values",
  describe_tables: "Looking up tables",
  run_probe: "Exploring the data",
  summarize: "Writing the answer",
  search_documents: "Searching the documents",
  read_document: "Reading a document",
  read_table: "Reading a table in a document",
  read_page: "Reading a web page",
};

/** Returns a non-technical label for the most recent open span. */
export function getActivityLabel(steps: Step[]) {
  const openSpans = steps.flatMap(
    (step) => ("name" in step && step.seconds === undefined && ACTIVITY_LABELS[step.name]) || [],
  );
  return openSpans.at(-1) ?? "Working";
}

export const formatVerdict = ({ step, verdict, detail }: EventOf<"verdict">) =>
  `Step ${step}: ${humanizeName(verdict.toLowerCase())}${detail && `. ${detail}`}`;
