import { Play } from "lucide-react";
import { useState } from "react";

import { ErrorAlert } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Field, Textarea } from "@/components/ui/input";
import { ResultTable } from "@/features/results/result-table";
import { ResultWarnings } from "@/features/results/result-warnings";
import { runQuery } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatCount } from "@/lib/format";

/** A form field named `sql`, with a button that runs the query before it is saved. */
export function SqlField({ source, defaultValue = "" }: { source: string; defaultValue?: string }) {
  const [sql, setSql] = useState(defaultValue);
  const run = useApiMutation(() => runQuery(source, sql), { inline: true });
  const result = run.data?.source === source ? run.data : undefined;
  return (
    <div className="flex flex-col gap-2">
      <Field label="SQL">
        <Textarea
          name="sql"
          required
          spellCheck={false}
          autoCapitalize="off"
          className="max-h-72 font-mono md:text-[13px]"
          value={sql}
          onChange={({ target }) => {
            setSql(target.value);
            run.reset();
          }}
          onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && run.mutate()}
        />
      </Field>
      <div className="flex items-center gap-3">
        <Button
          variant="outline"
          size="sm"
          title="Ctrl+Enter"
          busy={run.isPending}
          disabled={!sql.trim()}
          onClick={() => run.mutate()}
        >
          <Play /> Try it
        </Button>
        <p role="status" className="text-[13px] text-muted-foreground wrap-anywhere">
          {result &&
            `${result.truncated ? "Over " : ""}${formatCount(result.rows.length, "row")}. ${result.reading}`}
        </p>
      </div>
      {run.error && <ErrorAlert error={run.error} />}
      {result && <ResultWarnings query={result} />}
      {result && (
        <ResultTable
          columns={result.columns}
          rows={result.rows}
          quantityColumns={result.quantity_columns}
          percentColumns={result.percent_columns}
          className="max-h-52 rounded-lg border"
        />
      )}
    </div>
  );
}
