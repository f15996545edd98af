/** Formatting, sorting and chart selection for query results. */
import type { Schemas } from "@/lib/api/client";
import { humanizeName } from "@/lib/format";

export type Rows = unknown[][];
export type ChartSpec = Schemas["Chart"];

// A decimal that exceeds double precision arrives as a string. A leading zero indicates a code.
const DECIMAL = /^-?(0|[1-9]\d*)(\.\d+)?$/;
const NON_MEASURE_NAME =
  /(^|[^a-z])(id|key|(post|zip|bar)?code|zip|phone|no|nr|number|year|yr|quarter|month|week|day|hour)$/i;
const PERCENT = new Intl.NumberFormat(undefined, { style: "percent", maximumSignificantDigits: 6 });
export const COLLATOR = new Intl.Collator(undefined, { numeric: true });

export function toNumber(cell: unknown) {
  if (typeof cell === "number") return cell;
  return typeof cell === "string" && DECIMAL.test(cell) ? Number(cell) : null;
}

export const toText = (cell: unknown) =>
  cell === null ? "" : typeof cell === "object" ? JSON.stringify(cell) : String(cell);

const AGGREGATES: Record<string, string> = { sum: "total", avg: "average", max: "highest", min: "lowest" };
const NAME = String.raw`(?:"?\w+"?\.)?"?(\w+)"?`;
const AGGREGATE = new RegExp(String.raw`^(count|sum|avg|max|min)\((distinct )?(?:\*|${NAME})\)$`, "i");
const PERIOD = new RegExp(
  String.raw`^(?:date\(${NAME}, 'start of (\w+)'\)|strftime\('(%Y|%Y-%m)', ${NAME}\))$`,
  "i",
);

/** An unaliased column is named after its SQL expression. Converts the common forms to readable headings. */
function formatHeading(name: string): string {
  const rounded = /^round\((.+), \d\)$/i.exec(name)?.[1];
  if (rounded) return formatHeading(rounded);
  const [, aggregate, distinct, argument] = AGGREGATE.exec(name) ?? [];
  if (aggregate) {
    const word = AGGREGATES[aggregate.toLowerCase()];
    if (!word) return distinct ? humanizeName(`different ${argument} values`) : "Count";
    return humanizeName(`${word} ${argument?.replace(new RegExp(`^${word}_?`, "i"), "")}`.trim());
  }
  const [isPeriod, , unit, format] = PERIOD.exec(name) ?? [];
  if (isPeriod) return humanizeName(unit ?? (format === "%Y" ? "year" : "month"));
  return /^\w+$/.test(name) ? humanizeName(name) : name;
}

export type Column = {
  name: string;
  numeric: boolean;
  isMeasure: boolean;
  useGrouping: boolean;
  isPercent: boolean;
  formatCell: (cell: unknown) => string;
};

/**
 * A whole number may be a year, a postcode or an identifier under any name. So it gets thousands separators
 * only if its column is in `quantityColumns`, which the server derives from the SQL.
 */
export function describeColumns(
  names: string[],
  rows: Rows,
  quantityColumns: number[] = [],
  percentColumns: number[] = [],
): Column[] {
  return names.map((name, columnIndex) => {
    const cells = rows.map((row) => row[columnIndex]).filter((cell) => cell !== null);
    const numeric = cells.length > 0 && cells.every((cell) => toNumber(cell) !== null);
    const spaced = formatHeading(name).replace(/([a-z])([A-Z])/g, "$1 $2");
    const isQuantity = quantityColumns.includes(columnIndex) || /^(sum|avg|count)\(/i.test(name);
    const isMeasure =
      numeric && (isQuantity || !NON_MEASURE_NAME.test(spaced) || /[_ ]per[_ ]/i.test(spaced));
    const decimals = cells.every(Number.isInteger) ? 0 : 2;
    const useGrouping = isMeasure && (isQuantity || decimals > 0);
    const format = new Intl.NumberFormat(undefined, {
      useGrouping,
      minimumFractionDigits: decimals,
      maximumFractionDigits: 2 * decimals,
    });
    const isPercent = percentColumns.includes(columnIndex);
    const formatCell = (cell: unknown) => {
      if (isPercent && typeof cell === "number") return PERCENT.format(cell);
      if (!isMeasure || typeof cell !== "number") return toText(cell);
      return cell && Math.abs(cell) < 0.01 ? String(Number(cell.toPrecision(3))) : format.format(cell);
    };
    return { name: formatHeading(name), numeric, isMeasure, useGrouping, isPercent, formatCell };
  });
}

/** Nulls sort last in both directions. */
export function sortRows(rows: Rows, columnIndex: number, numeric: boolean, direction: 1 | -1) {
  return rows.toSorted(({ [columnIndex]: a }, { [columnIndex]: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return direction * (numeric ? Number(a) - Number(b) : COLLATOR.compare(toText(a), toText(b)));
  });
}

const MAX_BARS = 100;
const MAX_SLICES = 8;
const MAX_SERIES = 4;
const SERIES_KINDS = ["stacked_bar", "grouped_bar", "line"] as const;

/** Returns the server's chart first, then every other kind that represents these rows accurately. */
export function listChartOptions({ rows, chart }: Schemas["Query"], columns: Column[]): ChartSpec[] {
  const measureIndexes = columns.flatMap((column, columnIndex) => (column.isMeasure ? columnIndex : []));
  const x =
    chart?.x ??
    Math.max(
      0,
      columns.findIndex((column) => !column.isMeasure),
    );
  const y = chart?.y ?? measureIndexes.filter((columnIndex) => columnIndex !== x).slice(0, MAX_SERIES);
  const [first] = y;
  const hasDistinctRows = (...columnIndexes: number[]) =>
    new Set(rows.map((row) => JSON.stringify(columnIndexes.map((index) => row[index])))).size === rows.length;
  if (typeof chart?.series === "number") {
    if (!hasDistinctRows(x, chart.series)) return [];
    return [...new Set([chart.kind, ...SERIES_KINDS])].map((kind) => ({ ...chart, kind }));
  }
  const candidates = chart ? [chart] : [];
  if (rows.length === 1 && measureIndexes.length)
    candidates.push({ kind: "figure", x: null, y: measureIndexes.slice(0, MAX_SERIES) });
  if (rows.length > 1 && first !== undefined) {
    if (hasDistinctRows(x)) {
      if (rows.length <= MAX_BARS) candidates.push({ kind: "bar", x, y });
      if (rows.length <= MAX_BARS && y.length > 1) candidates.push({ kind: "stacked_bar", x, y });
      candidates.push({ kind: "line", x, y });
      if (rows.length <= MAX_SLICES && rows.every((row) => Number(row[first]) >= 0)) {
        candidates.push({ kind: "pie", x, y: [first] });
      }
    }
    if (y.length > 1) candidates.push({ kind: "scatter", x: first, y: y.slice(1) });
    else if (columns[x]?.numeric) candidates.push({ kind: "scatter", x, y });
  }
  return candidates.filter(
    ({ kind }, columnIndex) => candidates.findIndex((other) => other.kind === kind) === columnIndex,
  );
}
