export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    rules: [];
  }
}
