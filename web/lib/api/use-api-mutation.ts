import { useMutation, useQueryClient } from "@tanstack/react-query";

import { invalidateScopes, type QueryScope } from "./query-keys";

type Options = {
  /** The query scopes to invalidate. */
  invalidates?: QueryScope[];
  /** The caller renders the error, so no toast is shown. */
  inline?: boolean;
};

/** A mutation that stays pending until the `invalidates` scopes have been refetched. */
export function useApiMutation<Result, Input = void>(
  mutationFn: (input: Input) => Promise<Result>,
  { invalidates = [], inline }: Options = {},
) {
  const client = useQueryClient();
  return useMutation({
    mutationFn,
    meta: { inline },
    // Also on failure: some requests may have succeeded, or the cached data may have been stale.
    onSettled: () => invalidateScopes(client, invalidates),
  });
}
