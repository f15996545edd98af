import { Table } from "@/components/ui/table";
import type { Schemas } from "@/lib/api/client";
import { formatDuration, formatNumber, humanizeName } from "@/lib/format";

import { formatRate } from "./totals";

export function AgentTable({ agents }: { agents: Schemas["AgentTotals"][] }) {
  return (
    <Table label="Use by agent" className="tabular-nums [&_tr>:not(:first-child)]:text-right">
      <thead>
        <tr>
          {[
            "Agent",
            "Calls",
            "Success rate",
            "Prompt tokens",
            "Cached",
            "Tokens written",
            "Mean latency",
          ].map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {agents.map((totals) => (
          <tr key={totals.agent}>
            <th scope="row">{humanizeName(totals.agent)}</th>
            <td>{formatNumber(totals.calls)}</td>
            <td>{formatRate(totals.calls - totals.errors, totals.calls)}</td>
            <td>{formatNumber(totals.prompt_tokens)}</td>
            <td>{formatNumber(totals.cached_tokens)}</td>
            <td>{formatNumber(totals.completion_tokens)}</td>
            <td>{totals.mean_seconds === null ? "–" : formatDuration(totals.mean_seconds)}</td>
          </tr>
        ))}
      </tbody>
    </Table>
  );
}
