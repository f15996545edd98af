import { queryOptions } from "@tanstack/react-query";

import { api, type Schemas, unwrap } from "@/lib/api/client";
import { isIngesting } from "@/lib/api/queries";
import type { QueryScope } from "@/lib/api/query-keys";

export type Document = Schemas["Document"];

export const DEFAULT_COLLECTION = "documents";
/** Query scopes invalidated by a document change. A spreadsheet is also a source. */
export const DOCUMENT_SCOPES: QueryScope[] = [
  "documents",
  "collections",
  "sources",
  "suggestions",
  "passages",
  "grants",
];

const MAX_PAGE_SIZE = 1000;

export const libraryQuery = queryOptions({
  queryKey: ["documents", "library"],
  queryFn: async () => {
    const documents: Document[] = [];
    for (let offset = 0; documents.length === offset; offset += MAX_PAGE_SIZE) {
      const query = { offset, limit: MAX_PAGE_SIZE };
      documents.push(...(await unwrap(api.GET("/api/v1/documents", { params: { query } }))));
    }
    return documents;
  },
  // The interval grows with the library. Idle polling picks up files from watched directories.
  refetchInterval: ({ state: { data = [] } }) => (data.some(isIngesting) ? 1000 + data.length * 2 : 30_000),
});

export const buildDocumentParams = ({ id }: Document) => ({ params: { path: { document: id } } });

export const updateDocument = (document: Document, body: Schemas["DocumentChange"]) =>
  api.PATCH("/api/v1/documents/{document}", { ...buildDocumentParams(document), body });

export const retryDocument = (document: Document) =>
  api.POST("/api/v1/documents/{document}/retry", buildDocumentParams(document));

/** Calls `sendRequest` for every document, continuing after failures, then throws if any failed. */
export async function applyToDocuments(
  documents: Document[],
  sendRequest: (document: Document) => Promise<unknown>,
) {
  const failures: Error[] = [];
  for (const document of documents) await sendRequest(document).catch((error: Error) => failures.push(error));
  const [first] = failures;
  if (!first) return;
  throw documents.length > 1
    ? new Error(`${failures.length} of ${documents.length} failed. ${first.message}`)
    : first;
}
