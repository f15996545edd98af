export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    calls: [filter: object];
    dashboard: [days: number];
    evaluations: [];
    reports: [runId: string | undefined, doneCount: number | undefined];
  }
}
