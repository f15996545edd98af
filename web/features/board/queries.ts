import { queryOptions } from "@tanstack/react-query";

import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

export type Layout = Schemas["DashboardLayout"];
export type FilterValues = Record<string, Schemas["FilterValue"]>;

export const pinsQuery = queryOptions({ queryKey: ["pins"], queryFn: () => unwrap(api.GET("/api/v1/pins")) });

export const dashboardsQuery = queryOptions({
  queryKey: ["dashboards"],
  queryFn: () => unwrap(api.GET("/api/v1/dashboards")),
});

export const buildPinParams = (pin_id: string) => ({ params: { path: { pin_id } } });

export const buildDashboardParams = (dashboard: string) => ({ params: { path: { dashboard } } });

export const buildDashboardUrl = (dashboardId: string) => `/board/?dashboard=${dashboardId}`;

export const updateDashboard = (dashboardId: string, body: Schemas["DashboardChange"]) =>
  api.PATCH("/api/v1/dashboards/{dashboard}", { ...buildDashboardParams(dashboardId), body });

/** `mutate` takes a function that sends the request. */
export const useBoardMutation = () =>
  useApiMutation((request: () => Promise<unknown>) => request(), { invalidates: ["pins", "dashboards"] });
