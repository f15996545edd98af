"use client";

import dynamic from "next/dynamic";

import { cn } from "@/lib/utils";

export type Plot = {
  kind: "bar" | "line" | "scatter" | "pie";
  /** For a scatter plot, the x values. */
  labels: (string | number)[];
  /** `color` is a theme variable name, such as `success` or `chart-2`. */
  series: { name: string; values: (number | null)[]; color?: string }[];
  stacked?: boolean;
  /** The first and last values of the only series are totals, and the others are changes. */
  waterfall?: boolean;
  /** Appended to each value, such as `%`. */
  unit?: string;
  /** Draws the value of each bar, if there is one series. */
  showValues?: boolean;
  horizontal?: boolean;
  /** If false, labels that do not fit are skipped. */
  labelEveryBar?: boolean;
  xTitle?: string;
  /** Thousands separators on each numeric axis. The default is true. */
  useGrouping?: { labels?: boolean; values?: boolean };
};

const Canvas = dynamic(() => import("./canvas"), { ssr: false });

/** Chart.js is lazy-loaded when the first chart renders. */
export function Chart({ label, className, ...plot }: Plot & { label: string; className?: string }) {
  const rowHeight = plot.stacked ? 22 : Math.max(22, 12 * plot.series.length);
  const minHeight = plot.horizontal && plot.labelEveryBar ? plot.labels.length * rowHeight + 64 : undefined;
  return (
    <div style={{ minHeight }} className={cn("relative h-72 w-full min-w-0 overflow-hidden", className)}>
      <Canvas plot={plot} label={label} />
    </div>
  );
}
