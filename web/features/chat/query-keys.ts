export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    conversations: [search: string];
    messages: [conversationId: string];
  }
}
