export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    reviewability: [turnId: string];
  }
}
