export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    schedules: ["all"] | ["runs" | "messages", scheduleId: string];
  }
}
