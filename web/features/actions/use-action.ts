import { useQuery } from "@tanstack/react-query";

import { api, type Schemas, unwrap } from "@/lib/api/client";

export type Action = Schemas["Action"];

const POLL_INTERVALS_MS: Partial<Record<Action["status"], number>> = {
  pending: 5000,
  approved: 700,
  running: 700,
};

/** Polls for the action's current state, since it may expire or be edited or decided elsewhere. */
export function useAction(initialAction: Action) {
  return useQuery({
    queryKey: ["actions", "one", initialAction.id],
    queryFn: () =>
      unwrap(api.GET("/api/v1/actions/{action_id}", { params: { path: { action_id: initialAction.id } } })),
    initialData: initialAction,
    staleTime: 0,
    refetchInterval: ({ state }) =>
      (state.data && !state.error && POLL_INTERVALS_MS[state.data.status]) || false,
  }).data;
}
