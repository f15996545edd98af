import type { QueryClient } from "@tanstack/react-query";

/**
 * Maps the first element of a query key, its scope, to the elements that follow. These scopes are shared.
 * A feature adds its own in `features/NAME/query-keys.ts`, so that invalidating them needs no import.
 */
export interface QueryKeys {
  collections: [];
  documents: [filter: { conversation_id?: string } | "library"];
  models: [];
  sample: [];
  session: [];
  sources: [filter: { conversation_id?: string }];
  actions:
    | ["pending"]
    | ["one", actionId: string]
    | ["history", status: string | undefined]
    | ["audit", actionId: string | null];
}

export type QueryScope = keyof QueryKeys;

type KeyOrPrefix = { [Scope in QueryScope]: readonly [Scope, ...Partial<QueryKeys[Scope]>] }[QueryScope];

declare module "@tanstack/react-query" {
  interface Register {
    queryKey: KeyOrPrefix;
  }
}

/** Resolves when the active queries in `scopes` have been refetched. */
export const invalidateScopes = (
  client: QueryClient,
  scopes: readonly QueryScope[],
  options?: { cancelRefetch: boolean },
) => client.invalidateQueries({ predicate: ({ queryKey: [scope] }) => scopes.includes(scope) }, options);
