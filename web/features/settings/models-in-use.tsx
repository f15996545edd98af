import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";

import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { QueryBoundary } from "@/components/states";
import { Badge, type Tone } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Progress } from "@/components/ui/progress";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { modelsQuery } from "@/lib/api/queries";

type Model = Schemas["ModelStatus"];

const STATE_STYLES: Record<Model["state"], [string, Tone]> = {
  idle: ["Starts when needed", "neutral"],
  preparing: ["Getting ready", "info"],
  ready: ["Ready", "success"],
  failed: ["Failed", "danger"],
};

export function ModelsInUse() {
  const queryClient = useQueryClient();
  const test = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/models/test")),
    onSuccess: (models) => queryClient.setQueryData(modelsQuery.queryKey, models),
  });
  return (
    <Section
      title="In use"
      description={
        test.data?.every(({ state }) => state === "ready") ? "Each model answered the test." : undefined
      }
      actions={
        <Button busy={test.isPending} onClick={() => test.mutate()}>
          Test the models
        </Button>
      }
    >
      <QueryBoundary query={useQuery(modelsQuery)}>
        {(models) => (
          <Rows>
            {models.map((model, index) => (
              <ModelRow key={index} {...model} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function ModelRow({ role, agents, model, reason, state, progress, error }: Model) {
  const [label, tone] = STATE_STYLES[state];
  const purpose = role === "embedding" ? "search" : agents.length ? `the ${agents.join(", ")}` : "answers";
  return (
    <Row
      title={model ?? "Not chosen yet"}
      detail={
        <>
          For {purpose}. {reason}
          {error && <p className="text-destructive">{error}</p>}
          {state === "preparing" && progress && (
            <>
              <p>{progress.step}</p>
              <Progress
                label={progress.step}
                value={progress.total ? progress.done / progress.total : undefined}
                className="mt-1.5"
              />
            </>
          )}
        </>
      }
    >
      <Badge tone={tone}>{label}</Badge>
    </Row>
  );
}
