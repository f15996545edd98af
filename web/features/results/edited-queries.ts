import { api, type Schemas, unwrap } from "@/lib/api/client";

type Query = Schemas["Query"];

/** By conversation: the latest edited query on the page, which the server does not have yet. */
const unsavedQueries = new Map<string, Query>();

/** Registers `query` until the returned function is called. */
export function trackEditedQuery(conversationId: string, query: Query) {
  unsavedQueries.set(conversationId, query);
  return () => {
    if (unsavedQueries.get(conversationId) === query) unsavedQueries.delete(conversationId);
  };
}

/** Adds the edited result to the conversation, so that the next message refers to the table on screen. */
export async function saveEditedQuery(conversation_id: string) {
  const query = unsavedQueries.get(conversation_id);
  if (!query) return;
  const request = { params: { path: { conversation_id } }, body: { source: query.source, sql: query.sql } };
  await unwrap(api.POST("/api/v1/conversations/{conversation_id}/queries", request));
  unsavedQueries.delete(conversation_id);
}
