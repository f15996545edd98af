/** Queries that several features share. */
import { queryOptions } from "@tanstack/react-query";

import { api, type Schemas, unwrap } from "./client";

export const isIngesting = ({ status }: Schemas["Document"]) => status !== "complete" && status !== "failed";

/** Whether the document is not yet in the keyword index. */
export const isAwaitingParse = ({ status }: Schemas["Document"]) =>
  status === "pending" || status === "reading";

export const sourcesQuery = (conversation_id?: string) =>
  queryOptions({
    queryKey: ["sources", { conversation_id }],
    queryFn: () => unwrap(api.GET("/api/v1/sources", { params: { query: { conversation_id } } })),
  });

export const documentsQuery = (conversation_id?: string) =>
  queryOptions({
    queryKey: ["documents", { conversation_id }],
    queryFn: () => unwrap(api.GET("/api/v1/documents", { params: { query: { conversation_id } } })),
    refetchInterval: ({ state }) => (state.data?.some(isIngesting) ? 1000 : false),
  });

export const collectionsQuery = queryOptions({
  queryKey: ["collections"],
  queryFn: () => unwrap(api.GET("/api/v1/collections")),
});

export const modelsQuery = queryOptions({
  queryKey: ["models"],
  queryFn: () => unwrap(api.GET("/api/v1/models")),
  refetchInterval: ({ state }) => {
    const states = state.data?.map((model) => model.state) ?? [];
    // Each request makes the server retest a failed model, so its error clears once it responds.
    return states.includes("preparing") ? 1000 : states.includes("failed") && 3000;
  },
});

export const pendingActionsQuery = queryOptions({
  queryKey: ["actions", "pending"],
  queryFn: () => unwrap(api.GET("/api/v1/actions", { params: { query: { status: "pending" } } })),
  refetchInterval: 30_000,
});

export const sampleQuery = queryOptions({
  queryKey: ["sample"],
  queryFn: () => unwrap(api.GET("/api/v1/sample")),
});

export const sessionQuery = queryOptions({
  queryKey: ["session"],
  queryFn: () => unwrap(api.GET("/api/v1/session")),
  // Keep-alive: a server started in the background exits when idle.
  refetchInterval: 60_000,
  refetchIntervalInBackground: true,
  staleTime: 0,
});
