import { useQuery } from "@tanstack/react-query";
import { History as HistoryIcon } from "lucide-react";
import { useState } from "react";

import { Section } from "@/components/section";
import { EmptyState } from "@/components/states";
import { Select } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { humanizeName } from "@/lib/format";

import { ActionList } from "./action-list";

type Status = Schemas["Action"]["status"];

const LIMIT = 200;
const OUTCOMES: Status[] = [
  "done",
  "partly_done",
  "failed",
  "outcome_unknown",
  "rejected",
  "expired",
  "withdrawn",
];

export function History() {
  const [status, setStatus] = useState<Status>();
  const query = useQuery({
    queryKey: ["actions", "history", status],
    queryFn: () => unwrap(api.GET("/api/v1/actions", { params: { query: { status, limit: LIMIT } } })),
    select: (actions) => actions.filter((action) => action.status !== "pending"),
    refetchInterval: ({ state }) =>
      state.data?.some((action) => action.status === "approved" || action.status === "running")
        ? 2000
        : false,
  });
  return (
    <Section
      title="Past actions"
      description={`The latest ${LIMIT}, and what came of each. The audit log has them all.`}
      actions={
        <Select
          aria-label="Outcome"
          onChange={({ target }) => setStatus(OUTCOMES.find((outcome) => outcome === target.value))}
        >
          <option value="">Any outcome</option>
          {OUTCOMES.map((outcome) => (
            <option key={outcome} value={outcome}>
              {humanizeName(outcome)}
            </option>
          ))}
        </Select>
      }
    >
      <ActionList
        query={query}
        empty={
          <EmptyState
            icon={HistoryIcon}
            title={status ? "No action has that outcome" : "Nothing has been decided yet"}
          />
        }
      />
    </Section>
  );
}
