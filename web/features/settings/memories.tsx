import { useQuery } from "@tanstack/react-query";
import { Brain } from "lucide-react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { FormDialog } from "@/components/form";
import { RelativeTime, RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Textarea } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

export function Memories() {
  const query = useQuery({ queryKey: ["memories"], queryFn: () => unwrap(api.GET("/api/v1/memories")) });
  return (
    <Section
      title="Memories"
      description="Lasting things that you have said, which later answers take into account."
    >
      <QueryBoundary
        query={query}
        empty={
          <EmptyState
            icon={Brain}
            title="Nothing is remembered yet"
            description="Say so in the chat: “Remember that our financial year starts in April.”"
          />
        }
      >
        {(memories) => (
          <Rows>
            {memories.map((memory) => (
              <Memory key={memory.id} {...memory} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function Memory({ id, text, created_at, replaces }: Schemas["Memory"]) {
  const params = { path: { memory_id: id } };
  const undo = useApiMutation(() => unwrap(api.POST("/api/v1/memories/{memory_id}/undo", { params })), {
    invalidates: ["memories"],
  });
  const detail = (
    <>
      <RelativeTime timestamp={created_at} />
      {replaces.length > 0 && ` · replaced ${replaces.map((old) => `“${old}”`).join(", ")}`}
    </>
  );
  return (
    <Row title={text} detail={detail}>
      {replaces.length > 0 && (
        <Button variant="outline" size="sm" busy={undo.isPending} onClick={() => undo.mutate()}>
          Undo replacement
        </Button>
      )}
      <FormDialog
        title="Edit the memory"
        trigger={<AddOrEditButton noun="a memory" existingName={`“${text}”`} />}
        onSubmit={(getField) =>
          api.PATCH("/api/v1/memories/{memory_id}", { params, body: { text: getField("text").trim() } })
        }
        invalidates={["memories"]}
      >
        <Textarea name="text" aria-label="Text" defaultValue={text} maxLength={500} required />
      </FormDialog>
      <RemoveButton
        verb="Forget"
        subject="this memory"
        warning={`“${text}” will no longer be taken into account.`}
        onRemove={() => api.DELETE("/api/v1/memories/{memory_id}", { params })}
        invalidates={["memories"]}
      />
    </Row>
  );
}
