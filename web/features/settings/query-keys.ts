export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    contacts: [];
    digests: [];
    doctor: [];
    memories: [];
    settings: [];
    webhooks: [];
  }
}
