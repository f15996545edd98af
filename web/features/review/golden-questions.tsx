import { useQuery } from "@tanstack/react-query";
import { Award, Play } from "lucide-react";
import { useRouter } from "next/navigation";

import { Code } from "@/components/code";
import { DownloadLink } from "@/components/download-link";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

export function GoldenQuestions() {
  const router = useRouter();
  const query = useQuery({ queryKey: ["golden"], queryFn: () => unwrap(api.GET("/api/v1/golden")) });
  const run = useApiMutation(
    () => api.POST("/api/v1/golden/run").then(() => router.push("/dashboard/?tab=evaluations")),
    {
      invalidates: ["evaluations"],
    },
  );
  return (
    <Section
      title="Golden questions"
      description="Questions whose right answers are known. Run them after changing the model or what it was taught."
      actions={
        Boolean(query.data?.length) && (
          <>
            <DownloadLink href="/api/v1/golden/export">YAML</DownloadLink>
            <Button size="sm" busy={run.isPending} onClick={() => run.mutate()}>
              <Play /> Run an evaluation
            </Button>
          </>
        )
      }
    >
      <QueryBoundary
        query={query}
        empty={
          <EmptyState
            icon={Award}
            title="No golden questions yet"
            description="Save one from an answer that was marked right or wrong."
          />
        }
      >
        {(saved) => (
          <Rows>
            {saved.map(({ id, golden }) => (
              <Row key={id} title={golden.question} detail={<Expectations golden={golden} />}>
                <RemoveButton
                  subject={`“${golden.question}”`}
                  warning="Later evaluations will not ask it. Past runs keep their results."
                  onRemove={() =>
                    api.DELETE("/api/v1/golden/{golden_id}", { params: { path: { golden_id: id } } })
                  }
                  invalidates={["golden", "reviews"]}
                />
              </Row>
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function Expectations({
  golden: { sql, source, rows, facts, document, refusal, route },
}: {
  golden: Schemas["Golden"];
}) {
  const expectations = [
    sql && `give the rows of this query${source ? ` on ${source}` : ""}`,
    rows && `give the rows ${JSON.stringify(rows)}`,
    facts.length && `say ${facts.map((fact) => `“${fact}”`).join(", ")}`,
    document && `cite ${document}`,
    route.length && `go to the ${route.join(" and the ")}`,
    refusal && "say that there is no answer",
  ];
  return (
    <div className="grid gap-1.5">
      It must {expectations.filter(Boolean).join(" and ")}.{sql && <Code>{sql}</Code>}
    </div>
  );
}
