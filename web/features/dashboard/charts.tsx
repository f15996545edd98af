import { Chart, type Plot } from "@/components/charts/chart";
import { Card } from "@/components/ui/card";
import { STATUSES } from "@/features/answers/status";
import type { Schemas } from "@/lib/api/client";
import { formatNumber, humanizeName } from "@/lib/format";

type Metrics = Schemas["Dashboard"];

const STATUS_COLORS: Record<Schemas["Answer"]["status"], string> = {
  answered: "chart-2",
  unsure: "chart-3",
  not_found: "chart-8",
  needs_clarification: "chart-5",
  awaiting_approval: "chart-1",
  blocked: "chart-6",
  cancelled: "input",
  failed: "chart-4",
};

const TICK_FORMATS = {
  hour: new Intl.DateTimeFormat(undefined, { hour: "numeric" }),
  day: new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" }),
};

const formatLatencyBin = ({ from_seconds: from, to_seconds: to }: Schemas["LatencyBin"]) =>
  to === null ? `${formatNumber(from)}+` : `${formatNumber(from)}–${formatNumber(to)}`;

function buildPlots({ timeline, step, answers, agents, latency }: Metrics): Record<string, Plot> {
  const labels = timeline.map(({ start }) => TICK_FORMATS[step].format(new Date(start)));
  const statuses = (Object.keys(STATUS_COLORS) as (keyof typeof STATUS_COLORS)[]).filter(
    (status) => answers.statuses[status],
  );
  return {
    "Answers by status": {
      kind: "bar",
      stacked: true,
      labels,
      series: statuses.map((status) => ({
        name: STATUSES[status].label,
        color: STATUS_COLORS[status],
        values: timeline.map((totals) => totals.statuses[status] ?? 0),
      })),
    },
    "Mean score (%)": {
      kind: "bar",
      labels,
      series: [
        {
          name: "Mean score",
          values: timeline.map(({ mean_score: score }) => score && Math.round(score * 100)),
        },
      ],
    },
    "Tokens per agent": {
      kind: "bar",
      stacked: true,
      horizontal: true,
      labels: agents.map(({ agent }) => humanizeName(agent)),
      series: [
        { name: "Read", values: agents.map((totals) => totals.prompt_tokens - totals.cached_tokens) },
        { name: "Cached", color: "chart-8", values: agents.map((totals) => totals.cached_tokens) },
        { name: "Written", color: "chart-2", values: agents.map((totals) => totals.completion_tokens) },
      ],
    },
    "Model calls and errors": {
      kind: "bar",
      stacked: true,
      labels,
      series: [
        { name: "Succeeded", color: "chart-2", values: timeline.map(({ calls, errors }) => calls - errors) },
        { name: "Failed", color: "chart-4", values: timeline.map(({ errors }) => errors) },
      ],
    },
    "Model calls by latency (seconds)": {
      kind: "bar",
      labels: latency.map(formatLatencyBin),
      series: [{ name: "Calls", values: latency.map(({ calls }) => calls) }],
    },
  };
}

export function Charts({ metrics }: { metrics: Metrics }) {
  return (
    <div className="grid grid-cols-1 gap-4 lg:grid-cols-2">
      {Object.entries(buildPlots(metrics)).map(([title, plot]) => (
        <Card key={title} className="lg:last:col-span-2">
          <h2 className="mb-3 font-medium">{title}</h2>
          <Chart label={title} className="h-56" {...plot} />
        </Card>
      ))}
    </div>
  );
}
