import { Card } from "@/components/ui/card";
import type { Schemas } from "@/lib/api/client";
import { formatCount, formatDuration, formatNumber, formatPercent } from "@/lib/format";

const RATE_FORMAT = new Intl.NumberFormat(undefined, { style: "percent", maximumFractionDigits: 1 });

/** Uses one decimal place, so that a rate below 0.5% is not shown as 0%. */
export const formatRate = (numerator: number, denominator: number) =>
  denominator ? RATE_FORMAT.format(numerator / denominator) : "–";

export function Totals({ metrics: { calls, answers } }: { metrics: Schemas["Dashboard"] }) {
  const totals = [
    [
      "Questions",
      formatNumber(answers.answers),
      `${formatRate(answers.statuses.answered ?? 0, answers.answers)} answered`,
    ],
    ["Mean score", answers.mean_score === null ? "–" : formatPercent(answers.mean_score), "from the critic"],
    [
      "Success rate",
      formatRate(calls.calls - calls.errors, calls.calls),
      `of ${formatCount(calls.calls, "model call")}`,
    ],
    ["Error rate", formatRate(calls.errors, calls.calls), formatCount(calls.errors, "failed call")],
    [
      "Mean latency",
      calls.mean_seconds === null ? "–" : formatDuration(calls.mean_seconds),
      "for a model call",
    ],
    [
      "Tokens",
      formatNumber(calls.prompt_tokens + calls.completion_tokens),
      `${formatNumber(calls.cached_tokens)} cached`,
    ],
  ];
  return (
    <dl className="grid grid-cols-2 gap-3 sm:grid-cols-3 xl:grid-cols-6">
      {totals.map(([name, value, detail]) => (
        <Card key={name}>
          <dt className="text-[13px] text-muted-foreground">{name}</dt>
          <dd className="my-0.5 text-2xl font-semibold tracking-tight tabular-nums wrap-anywhere">{value}</dd>
          <dd className="text-xs text-muted-foreground">{detail}</dd>
        </Card>
      ))}
    </dl>
  );
}
