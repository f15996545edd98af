"use client";

import { type QueryFilters, useIsFetching, useQuery, useQueryClient } from "@tanstack/react-query";
import { Pin, RefreshCw } from "lucide-react";
import Link from "next/link";
import { useState } from "react";

import { Page } from "@/components/page";
import { SampleBadge } from "@/components/sample-badge";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Select } from "@/components/ui/input";
import { ShareButton } from "@/features/sharing/share-button";
import { api, unwrap } from "@/lib/api/client";
import { useSearchParam } from "@/lib/use-search-param";

import { DashboardMenu, NewDashboardButton } from "./dialogs";
import { FilterBar, selectActiveFilters } from "./filters";
import { buildDashboardParams, dashboardsQuery, type FilterValues, type Layout } from "./queries";
import { TileView } from "./tile";

const RESULT_QUERY_FILTER: QueryFilters = {
  predicate: ({ queryKey: [scope] }) => scope === "tile" || scope === "edited-query",
};

export function Board() {
  const client = useQueryClient();
  const dashboards = useQuery(dashboardsQuery);
  const [requestedId, setRequestedId] = useSearchParam("dashboard");
  const id = requestedId ?? dashboards.data?.[0]?.id;
  const layout = useQuery({
    queryKey: ["dashboards", id ?? ""],
    queryFn: () => unwrap(api.GET("/api/v1/dashboards/{dashboard}", buildDashboardParams(id ?? ""))),
    enabled: id !== undefined,
  });
  const current = layout.error ? undefined : layout.data;
  const isRefreshing = useIsFetching(RESULT_QUERY_FILTER) > 0;
  const otherDashboards = dashboards.data?.filter((dashboard) => dashboard.id !== id) ?? [];
  return (
    <Page
      title={current?.name ?? "Board"}
      description={
        <>
          Pinned queries, run again on today’s data. No model is involved.{" "}
          {current?.sample && <SampleBadge />}
        </>
      }
      actions={
        <div className="flex flex-wrap items-center gap-2">
          {otherDashboards.length > 0 && (
            <Select
              aria-label="Dashboard"
              className="w-44"
              value={id}
              onChange={(event) => setRequestedId(event.target.value)}
            >
              {layout.error && <option value={id}>Choose a dashboard</option>}
              {dashboards.data?.map(({ id, name, can_edit }) => (
                <option key={id} value={id}>
                  {can_edit ? name : `${name} (shared)`}
                </option>
              ))}
            </Select>
          )}
          {Boolean(current?.tiles.length) && (
            <Button
              variant="outline"
              busy={isRefreshing}
              onClick={() => client.invalidateQueries(RESULT_QUERY_FILTER)}
            >
              <RefreshCw /> Refresh
            </Button>
          )}
          <NewDashboardButton onCreate={setRequestedId} />
          {current?.can_edit && (
            <>
              <ShareButton
                resource={{ kind: "dashboard", name: current.name, target: current.id }}
                isOwn={!current.sample}
              />
              <DashboardMenu
                layout={current}
                onDelete={() => setRequestedId(otherDashboards[0]?.id ?? null)}
              />
            </>
          )}
        </div>
      }
    >
      {id === undefined ? (
        <QueryBoundary query={dashboards}>{() => <NoTiles isDefault />}</QueryBoundary>
      ) : (
        <QueryBoundary query={layout}>{(data) => <TileGrid key={data.id} layout={data} />}</QueryBoundary>
      )}
    </Page>
  );
}

function TileGrid({ layout }: { layout: Layout }) {
  const [values, setValues] = useState<FilterValues>({});
  if (!layout.tiles.length) return <NoTiles isDefault={layout.is_default} />;
  return (
    <>
      <FilterBar layout={layout} values={values} onChange={setValues} />
      <div className="grid grid-cols-1 items-start gap-6 lg:grid-cols-12">
        {layout.tiles.map((tile) => (
          <TileView key={tile.id} layout={layout} tile={tile} filters={selectActiveFilters(layout, values)} />
        ))}
      </div>
    </>
  );
}

function NoTiles({ isDefault }: { isDefault: boolean }) {
  return (
    <EmptyState
      icon={Pin}
      title="Nothing is pinned yet"
      description={
        isDefault
          ? "Press the pin on a chart or a table to keep it here."
          : "Pin a chart or a table, then move it here from its menu on your board."
      }
    >
      <Button asChild>
        <Link href="/">Ask a question</Link>
      </Button>
    </EmptyState>
  );
}
