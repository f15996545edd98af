import { queryOptions } from "@tanstack/react-query";

import { api, unwrap } from "@/lib/api/client";

export const schedulesQuery = queryOptions({
  queryKey: ["schedules", "all"],
  queryFn: () => unwrap(api.GET("/api/v1/schedules")),
  refetchInterval: 60_000,
  staleTime: 0,
});

export const buildScheduleParams = (schedule_id: string) => ({ params: { path: { schedule_id } } });
