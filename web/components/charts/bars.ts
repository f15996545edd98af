import type { Plugin } from "chart.js";

import { getThemeColor } from "@/lib/theme";

/** The first and last values are totals, which start at zero. The others start where the previous one ends. */
export function buildWaterfallBars(values: (number | null)[]) {
  let total = 0;
  return values.map((value, index) => {
    const isTotal = index === 0 || index === values.length - 1;
    const start = isTotal ? 0 : total;
    total = start + (value ?? 0);
    const color = isTotal ? "chart-1" : total < start ? "chart-4" : "chart-2";
    return { range: [start, total] as [number, number], color: getThemeColor(color), isTotal };
  });
}

/** Draws `labels` above the bars of the first series, or to their right if `horizontal`. */
export const createValueLabelPlugin = (labels: string[], horizontal?: boolean): Plugin => ({
  id: "value-labels",
  afterDatasetsDraw(chart) {
    const { ctx: context, chartArea } = chart;
    const maxWidth = Math.max(...labels.map((label) => context.measureText(label).width));
    if (!horizontal && maxWidth * labels.length > chartArea.width) return; // they would overlap
    context.save();
    context.fillStyle = getThemeColor("foreground");
    context.textAlign = horizontal ? "left" : "center";
    context.textBaseline = horizontal ? "middle" : "bottom";
    chart.getDatasetMeta(0).data.forEach((bar, index) => {
      const { x, y, base } = bar.getProps(["x", "y", "base"]) as { x: number; y: number; base: number };
      if (horizontal) context.fillText(labels[index] ?? "", Math.max(x, base) + 6, y);
      else context.fillText(labels[index] ?? "", x, Math.min(y, base) - 4);
    });
    context.restore();
  },
});
