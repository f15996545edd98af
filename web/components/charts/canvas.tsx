import {
  ArcElement,
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PieController,
  PointElement,
  type Scale,
  ScatterController,
  type Tick,
  Tooltip,
} from "chart.js";
import { useEffect, useRef } from "react";

import { getThemeColor, useTheme } from "@/lib/theme";

import { buildWaterfallBars, createValueLabelPlugin } from "./bars";
import type { Plot } from "./chart";

Chart.register(BarController, LineController, PieController, ScatterController);
Chart.register(
  ArcElement,
  BarElement,
  LineElement,
  PointElement,
  CategoryScale,
  LinearScale,
  Legend,
  Tooltip,
);

const getPaletteColor = (seriesIndex: number) => getThemeColor(`chart-${(seriesIndex % 8) + 1}`);

/**
 * Truncates in the middle, because labels often share a prefix. An axis gets at most half of `chartWidth`.
 */
function truncateLabel(label: string, chartWidth: number) {
  const maxLength = Math.min(40, Math.max(12, Math.floor(chartWidth / 16)));
  const characters = [...label];
  if (characters.length <= maxLength) return label;
  return `${characters.slice(0, maxLength - 7).join("")}…${characters.slice(-6).join("")}`;
}

const COMPACT_THRESHOLD = 100_000;

/** Large values are abbreviated, as in 1.25M, unless `useGrouping` is false: they may be identifiers. */
function formatValue(value: number, { useGrouping, unit = "" }: Plot, isCompact: boolean, isChange = false) {
  const signDisplay = isChange ? "exceptZero" : "auto";
  const options: Intl.NumberFormatOptions =
    isCompact && useGrouping?.values !== false
      ? { notation: "compact", maximumSignificantDigits: 3 }
      : {
          useGrouping: useGrouping?.values,
          maximumFractionDigits: 2,
          maximumSignificantDigits: 3,
          roundingPriority: "morePrecision",
        };
  return value.toLocaleString(undefined, { ...options, signDisplay }) + unit;
}

/** Ticks are abbreviated if they are large, and if that keeps them distinct. */
function formatTick(value: number, ticks: Tick[], plot: Plot) {
  const isLarge = ticks.some((tick) => Math.abs(tick.value) >= COMPACT_THRESHOLD);
  const isDistinct = new Set(ticks.map((tick) => formatValue(tick.value, plot, true))).size === ticks.length;
  return formatValue(value, plot, isLarge && isDistinct);
}

function buildChartConfig(plot: Plot): ChartConfiguration {
  const { kind, labels, series, stacked, horizontal, labelEveryBar, xTitle, useGrouping } = plot;
  const grid = { color: getThemeColor("border") };
  const border = { display: false };
  const buildNumericAxis = (useGrouping = true) => ({
    stacked,
    grid,
    border,
    beginAtZero: kind === "bar",
    ticks: { maxTicksLimit: 6, format: { useGrouping } },
  });
  const values = {
    ...buildNumericAxis(),
    ticks: {
      maxTicksLimit: 6,
      callback: (value: unknown, _: number, ticks: Tick[]) => formatTick(Number(value), ticks, plot),
    },
  };
  const firstValues = series[0]?.values ?? [];
  const waterfall = plot.waterfall ? buildWaterfallBars(firstValues) : undefined;
  const formatBarValue = (value: number | null | undefined, index: number, isCompact: boolean) =>
    typeof value === "number"
      ? formatValue(value, plot, isCompact, waterfall?.[index]?.isTotal === false)
      : "";
  const hasLargeValues = firstValues.some((value) => Math.abs(value ?? 0) >= COMPACT_THRESHOLD);
  const valueLabels =
    plot.showValues && kind === "bar" && series.length === 1
      ? firstValues.map((value, index) => formatBarValue(value, index, hasLargeValues))
      : undefined;
  const labelWidth = 7 * Math.max(0, ...(valueLabels ?? []).map((label) => label.length + 1));
  const categories = {
    stacked,
    border: grid,
    grid: { display: false },
    ticks: {
      autoSkip: !labelEveryBar,
      maxRotation: labelEveryBar && !horizontal ? 90 : 0,
      autoSkipPadding: horizontal ? 0 : 12,
      callback(this: Scale, labelIndex: unknown) {
        return truncateLabel(String(labels[Number(labelIndex)]), this.chart.width);
      },
    },
  };
  const buildAxisTitle = (text?: string) => ({ title: { display: Boolean(text), text } });
  const scales = {
    pie: {},
    scatter: {
      x: { ...buildNumericAxis(useGrouping?.labels), ...buildAxisTitle(xTitle) },
      y: { ...values, ...buildAxisTitle(series.length === 1 ? series[0]?.name : undefined) },
    },
    line: { x: categories, y: values },
    bar: horizontal ? { x: values, y: categories } : { x: categories, y: values },
  }[kind];
  return {
    type: kind,
    plugins: valueLabels ? [createValueLabelPlugin(valueLabels, horizontal)] : [],
    data: {
      labels: kind === "scatter" ? undefined : labels,
      datasets: series.map(({ name, values, color: colorName }, seriesIndex) => {
        const seriesColor = colorName ? getThemeColor(colorName) : getPaletteColor(seriesIndex);
        return {
          label: name,
          data:
            kind === "scatter"
              ? values.flatMap((y, labelIndex) => (y === null ? [] : { x: Number(labels[labelIndex]), y }))
              : values,
          backgroundColor:
            kind === "pie" ? labels.map((_, labelIndex) => getPaletteColor(labelIndex)) : seriesColor,
          borderColor: kind === "pie" ? getThemeColor("card") : seriesColor,
          borderWidth: kind === "bar" ? 0 : 2,
          ...(kind === "bar" && { borderRadius: stacked ? 0 : 4, maxBarThickness: 56 }),
          ...(kind === "line" && { pointRadius: values.length > 40 ? 0 : 2.5 }),
          ...(waterfall && {
            data: waterfall.map(({ range }) => range),
            backgroundColor: waterfall.map(({ color }) => color),
            borderRadius: 0,
            minBarLength: 2,
          }),
        };
      }),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      devicePixelRatio: Math.max(2, devicePixelRatio), // keeps downloaded images sharp
      indexAxis: kind === "bar" && horizontal ? "y" : "x",
      interaction: kind === "line" ? { mode: "index", intersect: false } : { mode: "nearest" },
      scales,
      layout: { padding: valueLabels && (horizontal ? { right: labelWidth } : { top: 18 }) },
      plugins: {
        tooltip: {
          callbacks:
            kind === "scatter"
              ? {}
              : {
                  label: ({ dataset, datasetIndex, dataIndex }) =>
                    `${dataset.label}: ${formatBarValue(series[datasetIndex]?.values[dataIndex], dataIndex, false)}`,
                },
        },
        legend: {
          display: kind === "pie" || series.length > 1,
          position: "bottom",
          labels: { usePointStyle: true, boxHeight: 7 },
        },
      },
    },
  };
}

export default function Canvas({ plot, label }: { plot: Plot; label: string }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const dark = useTheme((state) => state.dark);
  // Serialized for comparison by value, so that callers need not memoize `plot`.
  const serializedPlot = JSON.stringify(plot);
  useEffect(() => {
    if (!canvas.current) return;
    Chart.defaults.color = getThemeColor("muted-foreground");
    Chart.defaults.font.family = getComputedStyle(canvas.current).fontFamily;
    const chart = new Chart(canvas.current, buildChartConfig(JSON.parse(serializedPlot) as Plot));
    return () => chart.destroy();
  }, [serializedPlot, dark]);
  return <canvas ref={canvas} role="img" aria-label={label} />;
}
