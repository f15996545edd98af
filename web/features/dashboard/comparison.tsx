import { skipToken, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { Code } from "@/components/code";
import { ErrorAlert, QueryBoundary } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { Checkbox } from "@/components/ui/input";
import { Table } from "@/components/ui/table";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { formatDuration } from "@/lib/format";

type Run = Schemas["RunSummary"];
type Result = Schemas["Result"];

function useResults(run?: Run) {
  return useQuery({
    queryKey: ["reports", run?.id, run?.done],
    queryFn: run
      ? () => unwrap(api.GET("/api/v1/evaluations/{run_id}/report", { params: { path: { run_id: run.id } } }))
      : skipToken,
    select: ({ results }) => new Map(results.map((result) => [result.question, result])),
    // Keep the previous rows while the same run progresses, but never show another run's.
    placeholderData: (previous) => (previous?.id === run?.id ? previous : undefined),
  });
}

export function Comparison({ run, baseline }: { run: Run; baseline?: Run }) {
  const [onlyChanges, setOnlyChanges] = useState(false);
  const [currentQuery, baselineQuery] = [useResults(run), useResults(baseline)];
  if (baselineQuery.error) return <ErrorAlert error={baselineQuery.error} retry={baselineQuery.refetch} />;
  return (
    <QueryBoundary query={currentQuery}>
      {(results) => {
        const rows = [...new Set([...results.keys(), ...(baselineQuery.data?.keys() ?? [])])].map(
          (question) => {
            const [result, baselineResult] = [results.get(question), baselineQuery.data?.get(question)];
            return {
              question,
              result,
              baselineResult,
              change: result && baselineResult ? Number(result.passed) - Number(baselineResult.passed) : 0,
            };
          },
        );
        const changed = rows.filter(({ change }) => change);
        const improvedCount = changed.filter(({ change }) => change > 0).length;
        return (
          <div className="flex flex-col gap-3">
            {baselineQuery.data && (
              <div className="flex flex-wrap items-center justify-between gap-2">
                <p className="font-medium">
                  {improvedCount} now passing, {changed.length - improvedCount} now failing
                </p>
                <Checkbox checked={onlyChanges} onChange={({ target }) => setOnlyChanges(target.checked)}>
                  Only what changed
                </Checkbox>
              </div>
            )}
            <Table label="Results" className="table-fixed wrap-anywhere [&_td]:align-top">
              <thead>
                <tr>
                  <th>Question</th>
                  <th>Run</th>
                  {baseline && <th>Compared with</th>}
                </tr>
              </thead>
              <tbody>
                {(onlyChanges && baseline ? changed : rows).map(
                  ({ question, result, baselineResult, change }) => (
                    <tr key={question} className={change < 0 ? "bg-destructive/3" : undefined}>
                      <td>
                        {question}
                        {change !== 0 && (
                          <p className={change > 0 ? "text-xs text-success" : "text-xs text-destructive"}>
                            Now {change > 0 ? "passing" : "failing"}
                          </p>
                        )}
                      </td>
                      <td>{result ? <ResultOutcome result={result} /> : "–"}</td>
                      {baseline && (
                        <td>{baselineResult ? <ResultOutcome result={baselineResult} /> : "–"}</td>
                      )}
                    </tr>
                  ),
                )}
              </tbody>
            </Table>
          </div>
        );
      }}
    </QueryBoundary>
  );
}

function ResultOutcome({ result: { passed, faults, answer } }: { result: Result }) {
  return (
    <div className="grid gap-1 text-[13px]">
      <details>
        <summary className="text-muted-foreground">
          <Badge tone={passed ? "success" : "danger"}>{passed ? "Passed" : "Failed"}</Badge>{" "}
          {formatDuration(answer.usage.seconds)}
        </summary>
        <div className="mt-2 grid gap-2">
          <p className="whitespace-pre-line">{answer.text}</p>
          {answer.queries.map(({ sql }, index) => (
            <Code key={index}>{sql}</Code>
          ))}
        </div>
      </details>
      {faults.map((fault, index) => (
        <p key={index} className="text-muted-foreground">
          {fault}
        </p>
      ))}
    </div>
  );
}
