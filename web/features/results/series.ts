/** Converts result rows to the labels and series of a chart. */

import { type ChartSpec, COLLATOR, type Rows, toNumber, toText } from "./cells";

export type Series = { key: unknown; columnIndex: number; values: (number | null)[] };

const isPeriod = (cell: unknown) => /^\d{4}/.test(toText(cell));

function listDistinctCells(rows: Rows, columnIndex: number) {
  return [...new Map(rows.map((row) => [JSON.stringify(row[columnIndex]), row[columnIndex]])).values()];
}

const compareCells = (a: unknown, b: unknown) => COLLATOR.compare(toText(a), toText(b));

/** Without `spec.series`, there is one series per value column, and its `key` is undefined. */
export function buildSeries({ kind, y, series }: ChartSpec, x: number, rows: Rows) {
  if (series === null || series === undefined) {
    const plotted = rows.filter((row) => kind !== "scatter" || row[x] !== null);
    // Plot periods in ascending order, even if the query sorts them descending.
    const isDescending = plotted.every(
      (row, index) => isPeriod(row[x]) && toText(row[x]) <= toText((plotted[index - 1] ?? row)[x]),
    );
    if (kind === "line" && isDescending) plotted.reverse();
    return {
      labels: plotted.map((row) => row[x]),
      series: y.map<Series>((columnIndex) => ({
        key: undefined,
        columnIndex,
        values: plotted.map((row) => toNumber(row[columnIndex])),
      })),
    };
  }
  const labels = listDistinctCells(rows, x);
  if (labels.every((label) => isPeriod(label) || typeof label === "number")) labels.sort(compareCells);
  const rowsByPair = new Map(rows.map((row) => [JSON.stringify([row[x], row[series]]), row]));
  return {
    labels,
    series: listDistinctCells(rows, series)
      .sort(compareCells)
      .flatMap((key) =>
        y.map<Series>((columnIndex) => ({
          key,
          columnIndex,
          values: labels.map((label) =>
            toNumber(rowsByPair.get(JSON.stringify([label, key]))?.[columnIndex]),
          ),
        })),
      ),
  };
}
