import type { Schemas } from "@/lib/api/client";

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    pins: [];
    dashboards: [dashboardId?: string];
    tile: [tileId: string, filters: Record<string, Schemas["FilterValue"]>];
    "filter-choices": [dashboardId: string, filter: Schemas["DashboardFilter"]];
    "suggested-filters": [dashboardId: string];
  }
}
