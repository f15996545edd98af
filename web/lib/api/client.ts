import createClient from "openapi-fetch";

import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

/** An error response with the server's message. `status` is 0 for a network failure. */
export class ApiError extends Error {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

/** Whether the resource was deleted, or the user lost access to it. */
export const isForbiddenOrNotFound = (error: Error | null) =>
  error instanceof ApiError && [403, 404].includes(error.status);

/** Adds the CSRF header to every request, and throws `ApiError` on failure. */
async function sendRequest(request: Request) {
  request.headers.set("X-Requested-With", "InsightFlow");
  const response = await fetch(request).catch((error: unknown) => {
    throw request.signal.aborted ? error : new ApiError("The server cannot be reached. Is it running?", 0);
  });
  if (response.ok) return response;
  const problem = (await response.json().catch(() => null)) as Schemas["Problem"] | null;
  throw new ApiError(problem?.message ?? `The server answered ${response.status}.`, response.status);
}

export const api = createClient<paths>({ fetch: sendRequest });

/** Returns the response body: `unwrap(api.GET("/api/v1/sources"))`. */
export const unwrap = async <T>(request: Promise<{ data?: T }>) => (await request).data as T;

export const runQuery = (name: string, sql: string) =>
  unwrap(api.POST("/api/v1/sources/{name}/query", { params: { path: { name } }, body: { sql } }));

export function downloadBlob(blob: Blob, name: string) {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

type UploadFields = Omit<Schemas["Body_add_document_api_v1_documents_post"], "file">;

export function uploadDocument(file: File, fields: UploadFields) {
  const form = new FormData();
  form.set("file", file);
  for (const [name, value] of Object.entries(fields)) if (value) form.set(name, value);
  return unwrap(api.POST("/api/v1/documents", { body: { file: [] }, bodySerializer: () => form }));
}
