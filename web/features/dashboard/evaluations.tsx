import { useQuery } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import Link from "next/link";
import { useState } from "react";

import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { Field, Select } from "@/components/ui/input";
import { Progress } from "@/components/ui/progress";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { formatDateTime, formatPercent } from "@/lib/format";
import { cn } from "@/lib/utils";

import { Comparison } from "./comparison";

type Run = Schemas["RunSummary"];

const isRunning = (run: Run) => run.done < run.total && !run.error;

export function Evaluations() {
  const runs = useQuery({
    queryKey: ["evaluations"],
    queryFn: () => unwrap(api.GET("/api/v1/evaluations")),
    refetchInterval: ({ state }) => (state.data?.some(isRunning) ? 1500 : false),
  });
  return (
    <QueryBoundary
      query={runs}
      empty={
        <EmptyState
          icon={FlaskConical}
          title="No evaluation has been run"
          description="An evaluation asks your golden questions and scores the answers by code. Runs can then be compared here."
        >
          <Button variant="outline" asChild>
            <Link href="/review/?tab=golden" prefetch={false}>
              Golden questions
            </Link>
          </Button>
        </EmptyState>
      }
    >
      {(runList) => <RunComparison runs={runList} />}
    </QueryBoundary>
  );
}

function RunComparison({ runs }: { runs: Run[] }) {
  const [selectedRunId, setSelectedRunId] = useState<string>();
  const [baselineRunId, setBaselineRunId] = useState<string>();
  const run = runs.find(({ id }) => id === selectedRunId) ?? runs[0];
  if (!run) return null;
  const others = runs.filter((candidate) => candidate !== run);
  const baseline =
    baselineRunId === undefined
      ? runs.slice(runs.indexOf(run) + 1).find(({ name }) => name === run.name)
      : others.find(({ id }) => id === baselineRunId);
  return (
    <>
      <div className="grid grid-cols-1 gap-4 sm:grid-cols-2">
        <RunCard label="Run" run={run} options={runs} onSelect={setSelectedRunId} />
        <RunCard label="Compared with" run={baseline} options={others} onSelect={setBaselineRunId} optional />
      </div>
      <Comparison run={run} baseline={baseline} />
    </>
  );
}

type CardProps = {
  label: string;
  run?: Run;
  options: Run[];
  optional?: boolean;
  onSelect: (id: string) => void;
};

function RunCard({ label, run, options, optional, onSelect }: CardProps) {
  return (
    <Card className="flex flex-col gap-3">
      <Field label={label}>
        <Select value={run?.id ?? ""} onChange={({ target }) => onSelect(target.value)}>
          {optional && <option value="">No other run</option>}
          {options.map(({ id, name, created_at, passed, total }) => (
            <option key={id} value={id}>
              {formatDateTime(created_at)} · {passed}/{total} · {name}
            </option>
          ))}
        </Select>
      </Field>
      {run && <Score run={run} />}
    </Card>
  );
}

function Score({ run }: { run: Run }) {
  if (isRunning(run)) {
    return (
      <>
        <p>
          Asked {run.done} of {run.total} so far
        </p>
        <Progress label="Questions asked" value={run.done / run.total} />
      </>
    );
  }
  const meetsThreshold = run.score >= run.threshold;
  return (
    <>
      <p className="flex flex-wrap items-baseline gap-x-3 text-muted-foreground">
        <span className={cn("text-2xl font-semibold", meetsThreshold ? "text-success" : "text-destructive")}>
          {formatPercent(run.score)}
        </span>
        {run.passed} of {run.total} passed, which {meetsThreshold ? "meets" : "is under"} the{" "}
        {formatPercent(run.threshold)} needed
      </p>
      {run.error && <p className="text-destructive">It stopped early. {run.error}</p>}
    </>
  );
}
