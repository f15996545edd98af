export {};

declare module "@/lib/api/query-keys" {
  interface QueryKeys {
    invitation: [code: string];
    "sign-ins": [userId: string | undefined];
    "sso-callback": [];
    tokens: [userId: string | undefined];
  }
}
