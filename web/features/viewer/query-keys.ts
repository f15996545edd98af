export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    passage: [path: { document: string; passage_id: string }, quote: string];
  }
}
