export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    "edited-query": [source: string, sql: string | undefined];
  }
}
