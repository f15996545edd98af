import { ChartColumn } from "lucide-react";

import { EmptyState, QueryBoundary } from "@/components/states";

import { AgentTable } from "./agent-table";
import { Charts } from "./charts";
import { useDashboardMetrics } from "./period";
import { Totals } from "./totals";

export function Overview() {
  return (
    <QueryBoundary query={useDashboardMetrics()}>
      {(metrics) =>
        metrics.calls.calls || metrics.answers.answers ? (
          <>
            <Totals metrics={metrics} />
            <Charts metrics={metrics} />
            {metrics.agents.length > 0 && <AgentTable agents={metrics.agents} />}
          </>
        ) : (
          <EmptyState
            icon={ChartColumn}
            title="No question was asked in this period"
            description="Ask one in the chat, or choose a longer period."
          />
        )
      }
    </QueryBoundary>
  );
}
