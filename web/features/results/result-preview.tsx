import { useMemo } from "react";

import type { Schemas } from "@/lib/api/client";

import { describeColumns, listChartOptions } from "./cells";
import { ResultChart } from "./result-chart";
import { ResultTable } from "./result-table";

/** The chart and rows of a turn that is still running. It has no controls, since the answer replaces it. */
export function ResultPreview({ query }: { query: Schemas["Query"] }) {
  const columns = useMemo(
    () => describeColumns(query.columns, query.rows, query.quantity_columns, query.percent_columns),
    [query],
  );
  const chart = useMemo(() => query.chart && listChartOptions(query, columns)[0], [query, columns]);
  return (
    <section
      aria-label="Result, not checked yet"
      className="min-w-0 overflow-hidden rounded-xl border border-dashed border-input bg-card text-sm"
    >
      {chart && <ResultChart spec={chart} columns={columns} rows={query.rows} />}
      {chart?.kind !== "figure" && (
        <ResultTable
          columns={query.columns}
          rows={query.rows}
          quantityColumns={query.quantity_columns}
          percentColumns={query.percent_columns}
        />
      )}
    </section>
  );
}
