export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    golden: [];
    reviews: [closed: boolean] | ["deleted"] | ["marked by", userId: string];
  }
}
