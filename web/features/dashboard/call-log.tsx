import { SearchX } from "lucide-react";
import { useDeferredValue, useState } from "react";

import { ShowOlderButton } from "@/components/rows";
import { SearchInput } from "@/components/search-input";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Select } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { PAGE_SIZE, usePaginatedQuery } from "@/lib/api/use-paginated-query";
import { humanizeName } from "@/lib/format";

import { CallTable } from "./call-table";
import { useDashboardMetrics, useDays } from "./period";

export function CallLog() {
  const [days] = useDays();
  const metrics = useDashboardMetrics().data;
  const [filterValues, setFilterValues] = useState({ search: "", agent: "", model: "", failed: "" });
  const { search, agent, model, failed } = useDeferredValue(filterValues);
  const filter = {
    days,
    search: search.trim() || null,
    agent: agent || null,
    model: model || null,
    failed: failed ? failed === "true" : null,
  };
  const log = usePaginatedQuery<Schemas["ModelCall"]>(["calls", filter], (previousRows) =>
    unwrap(
      api.GET("/api/v1/calls", {
        params: { query: { ...filter, before: previousRows.at(-1)?.id, limit: PAGE_SIZE } },
      }),
    ),
  );
  const getControlProps = (name: keyof typeof filterValues) => ({
    value: filterValues[name],
    onChange: ({ target }: { target: { value: string } }) =>
      setFilterValues({ ...filterValues, [name]: target.value }),
  });
  return (
    <>
      <div role="search" className="grid grid-cols-2 gap-2 lg:grid-cols-5">
        <SearchInput
          label="Search questions and errors"
          className="col-span-2"
          {...getControlProps("search")}
        />
        <Select aria-label="Agent" {...getControlProps("agent")}>
          <option value="">Any agent</option>
          {metrics?.agents.map(({ agent }) => (
            <option key={agent} value={agent}>
              {humanizeName(agent)}
            </option>
          ))}
        </Select>
        <Select
          className="max-lg:order-last max-lg:col-span-2"
          aria-label="Model"
          {...getControlProps("model")}
        >
          <option value="">Any model</option>
          {metrics?.models.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </Select>
        <Select aria-label="Result" {...getControlProps("failed")}>
          <option value="">Any result</option>
          <option value="false">Succeeded</option>
          <option value="true">Failed</option>
        </Select>
      </div>
      <QueryBoundary
        query={log}
        empty={
          <EmptyState
            icon={SearchX}
            title="No model call matches"
            description="Try other filters, or a longer period."
          />
        }
      >
        {(calls) => <CallTable calls={calls} />}
      </QueryBoundary>
      <ShowOlderButton query={log} />
    </>
  );
}
