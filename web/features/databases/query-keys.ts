export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    catalog: [source: string, includeHidden: boolean];
    rows: [source: string, table: string];
    "schema-changes": [source: string];
    teaching: [source: string];
  }
}
