export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    "report-list": [];
    report: [reportId: string];
  }
}
