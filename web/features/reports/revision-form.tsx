import { useState } from "react";

import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Input } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

/** Each revision is a turn. Those made on one visit share a conversation. */
export function RevisionForm({ reportId }: { reportId: string }) {
  const [message, setMessage] = useState("");
  const [answer, setAnswer] = useState<Schemas["Answer"]>();
  const revision = useApiMutation(
    async () => {
      const body = { message, report_id: reportId, conversation_id: answer?.conversation_id };
      const request = api.POST("/api/v1/chat", { body: { ...body, mode: "auto", effort: "auto" } });
      // The route returns an event stream only if the request accepts one.
      const result = (await unwrap(request)) as Schemas["Answer"];
      setAnswer(result);
      if (result.report_id) setMessage("");
    },
    { invalidates: ["report", "conversations"] },
  );
  const problem = answer?.report_id ? answer.reasons.join(" ") : answer?.text;
  return (
    <form
      className="grid grid-cols-1 gap-3"
      onSubmit={(event) => {
        event.preventDefault();
        if (!revision.isPending) revision.mutate();
      }}
    >
      <div className="flex gap-2">
        <Input
          required
          aria-label="What to change"
          placeholder="Shorter, add a section on…, drop the second chart"
          value={message}
          readOnly={revision.isPending}
          onChange={(event) => setMessage(event.target.value)}
        />
        <Button type="submit" busy={revision.isPending}>
          Revise
        </Button>
      </div>
      {problem && !revision.isPending && <Alert tone="warning">{problem}</Alert>}
    </form>
  );
}
