import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

type Action = Schemas["Action"];

/** A test send is an auto-approved action. Polls it through any retries until it finishes. */
export function useTestSend<Input = void>(sendTest: (input: Input) => Promise<{ data?: Action }>) {
  return useApiMutation(
    async (input: Input) => {
      let action = await unwrap(sendTest(input));
      const params = { path: { action_id: action.id }, query: { wait: 20 } };
      while (action.status === "approved" || action.status === "running")
        action = await unwrap(api.GET("/api/v1/actions/{action_id}", { params }));
      return action;
    },
    { invalidates: ["actions"] },
  );
}
