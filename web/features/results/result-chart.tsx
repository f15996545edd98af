import { Chart } from "@/components/charts/chart";
import { downloadBlob } from "@/lib/api/client";
import { getThemeColor } from "@/lib/theme";

import { type ChartSpec, type Column, type Rows } from "./cells";
import { buildSeries, type Series } from "./series";

const MONTH = new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric", timeZone: "UTC" });
const MAX_ROTATED_LABELS = 14; // the most that fit a phone's width
const PLOT_KINDS = {
  bar: "bar",
  stacked_bar: "bar",
  grouped_bar: "bar",
  waterfall: "bar",
  line: "line",
  pie: "pie",
  scatter: "scatter",
} as const;

export function ResultChart({ spec, columns, rows }: { spec: ChartSpec; columns: Column[]; rows: Rows }) {
  const { kind, x, y } = spec;
  const getColumnName = (columnIndex: number) => columns[columnIndex]?.name ?? "";
  if (kind === "figure" || x === null) {
    return (
      <dl className="flex flex-wrap justify-center gap-x-12 gap-y-4 px-4 py-6 text-center">
        {y.map((columnIndex) => (
          <div key={columnIndex} className="flex min-w-0 flex-col-reverse gap-1 wrap-anywhere">
            <dt className="text-muted-foreground">{getColumnName(columnIndex)}</dt>
            <dd className="text-4xl font-semibold tracking-tight">
              {columns[columnIndex]?.formatCell(rows[0]?.[columnIndex])}
            </dd>
          </div>
        ))}
      </dl>
    );
  }
  const plotKind = PLOT_KINDS[kind];
  const { labels: cells, series } = buildSeries(spec, x, rows);
  const formatLabel = (cell: unknown, columnIndex: number) =>
    columns[columnIndex]?.formatCell(cell) || "(empty)";
  const periods = cells.map(String);
  const isMonthly = periods.every((period) => /^\d{4}-(0[1-9]|1[0-2])(-01)?$/.test(period));
  const labels = cells.map((cell) =>
    kind === "scatter"
      ? Number(cell)
      : isMonthly
        ? MONTH.format(new Date(String(cell)))
        : formatLabel(cell, x),
  );
  const longestLabel = Math.max(...labels.map((label) => String(label).length));
  const isTimeline = periods.every((period) => /^\d{4}/.test(period)) && longestLabel <= 10;
  const hasSeriesColumn = typeof spec.series === "number";
  // The labels of a long timeline that is split into series are skipped, since its shape matters more.
  const skipsLabels = isTimeline && hasSeriesColumn && labels.length > MAX_ROTATED_LABELS;
  const fitsUnderBars = isTimeline ? labels.length <= MAX_ROTATED_LABELS : labels.length * longestLabel <= 32;
  const getMeasureName = (columnIndex: number) =>
    columns[columnIndex]?.isPercent ? `${getColumnName(columnIndex)} (%)` : getColumnName(columnIndex);
  const getSeriesName = ({ key, columnIndex }: Series) =>
    [
      hasSeriesColumn && formatLabel(key, spec.series ?? 0),
      (!hasSeriesColumn || y.length > 1) && getMeasureName(columnIndex),
    ]
      .filter(Boolean)
      .join(": ");
  const getPlottedValues = ({ values, columnIndex }: Series) =>
    values.map((value) =>
      value && columns[columnIndex]?.isPercent ? Number((value * 100).toPrecision(6)) : value,
    );
  const dimensions = [x, spec.series ?? []].flat().map(getColumnName).join(" and ");
  return (
    <div className="p-3">
      <p className="mb-2 text-xs font-medium text-muted-foreground">
        {y.map(getMeasureName).join(", ")} by {dimensions.toLowerCase()}
      </p>
      <Chart
        label={`A ${kind.replace("_", " ")} chart of ${y.map(getColumnName).join(", ")} by ${dimensions}. The Table tab has its figures.`}
        kind={plotKind}
        labels={labels}
        series={series.map((each) => ({ name: getSeriesName(each), values: getPlottedValues(each) }))}
        stacked={kind === "stacked_bar"}
        waterfall={kind === "waterfall"}
        showValues
        unit={y.every((columnIndex) => columns[columnIndex]?.isPercent) ? "%" : undefined}
        horizontal={plotKind === "bar" && !fitsUnderBars && !skipsLabels}
        labelEveryBar={plotKind === "bar" && !skipsLabels}
        xTitle={getColumnName(x)}
        useGrouping={{
          labels: columns[x]?.useGrouping,
          values: kind === "waterfall" || y.some((columnIndex) => columns[columnIndex]?.useGrouping),
        }}
      />
    </div>
  );
}

/** Downloads `chart` as a PNG with `title` and an opaque background, since the canvas is transparent. */
export function downloadChartImage(chart: HTMLCanvasElement, title: string, name: string) {
  const [margin, header] = [40, 64];
  const image = document.createElement("canvas");
  image.width = chart.width + 2 * margin;
  image.height = chart.height + 2 * margin + header;
  const context = image.getContext("2d");
  if (!context) return;
  context.fillStyle = getThemeColor("card");
  context.fillRect(0, 0, image.width, image.height);
  context.fillStyle = getThemeColor("foreground");
  context.font = `600 28px ${getComputedStyle(chart).fontFamily}`;
  context.fillText(title, margin, margin + 28, chart.width);
  context.drawImage(chart, margin, margin + header);
  image.toBlob((blob) => blob && downloadBlob(blob, name));
}
