export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    colleagues: [];
    groups: [];
    people: [];
  }
}
