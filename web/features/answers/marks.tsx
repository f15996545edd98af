import { useQuery, useQueryClient } from "@tanstack/react-query";
import { ThumbsDown, ThumbsUp } from "lucide-react";
import { useState } from "react";
import { toast } from "sonner";

import { FormDialog } from "@/components/form";
import { IconButton } from "@/components/ui/button";
import { Field, Textarea } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { QueryScope } from "@/lib/api/query-keys";
import { useApiMutation } from "@/lib/api/use-api-mutation";

type Mark = Schemas["Mark"];

const invalidates: QueryScope[] = ["messages", "reviews", "conversations"];
const NOT_REVIEWABLE =
  "No admin can review this answer, because it draws on data that is not shared with them.";

/** Clicking the active button removes the mark. */
export function MarkButtons({ turnId, mark }: { turnId: string; mark: Mark | null }) {
  const [isNoteDialogOpen, setNoteDialogOpen] = useState(false);
  const client = useQueryClient();
  const params = { path: { turn_id: turnId } };
  const reviewabilityQuery = {
    queryKey: ["reviewability", turnId] as const,
    queryFn: () => unwrap(api.GET("/api/v1/turns/{turn_id}/reviewability", { params })),
  };
  const isPrivate = useQuery({ ...reviewabilityQuery, enabled: isNoteDialogOpen }).data?.reviewable === false;
  async function saveMark(body: Mark | null) {
    if (!body) return api.DELETE("/api/v1/turns/{turn_id}/mark", { params });
    await api.PUT("/api/v1/turns/{turn_id}/mark", { params, body });
    if ((await client.fetchQuery(reviewabilityQuery)).reviewable) toast.success("Sent to the review list");
    else toast.info("Your mark is saved", { description: NOT_REVIEWABLE });
  }
  const { mutate } = useApiMutation(saveMark, { invalidates });
  const isRight = mark?.verdict === "right";
  const isWrong = mark?.verdict === "wrong";
  return (
    <>
      <IconButton
        label="Mark as right"
        aria-pressed={isRight}
        onClick={() => mutate(isRight ? null : { verdict: "right", note: "" })}
      >
        <ThumbsUp className={isRight ? "text-success" : undefined} />
      </IconButton>
      <IconButton
        label="Mark as wrong"
        aria-pressed={isWrong}
        onClick={() => (isWrong ? mutate(null) : setNoteDialogOpen(true))}
      >
        <ThumbsDown className={isWrong ? "text-destructive" : undefined} />
      </IconButton>
      {isNoteDialogOpen && (
        <FormDialog
          title="Mark as wrong"
          description={
            isPrivate ? NOT_REVIEWABLE : "An admin will see this question and its answer, and can correct it."
          }
          submitLabel={isPrivate ? "Save the mark" : "Send for review"}
          invalidates={invalidates}
          onSubmit={(getField) => saveMark({ verdict: "wrong", note: getField("note") })}
          onClose={() => setNoteDialogOpen(false)}
        >
          <Field label="What is wrong?" hint="Optional.">
            <Textarea name="note" maxLength={2000} />
          </Field>
        </FormDialog>
      )}
    </>
  );
}
