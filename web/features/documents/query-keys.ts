import type { Schemas } from "@/lib/api/client";

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    connectors: [];
    passages: [request: Schemas["SearchRequest"], submissionCount: number];
    watches: [];
  }
}
