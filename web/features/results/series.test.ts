import assert from "node:assert/strict";
import { test } from "node:test";

import { buildSeries } from "./series";

test("buildSeries splits rows by the series column, and leaves a gap for a missing pair", () => {
  const rows = [
    ["2024-02", "Parts", 3],
    ["2024-01", "Bikes", 1],
    ["2024-02", "Bikes", 2],
  ];
  const { labels, series } = buildSeries({ kind: "stacked_bar", x: 0, y: [2], series: 1 }, 0, rows);
  assert.deepEqual(labels, ["2024-01", "2024-02"]);
  assert.deepEqual(Object.fromEntries(series.map(({ key, values }) => [key, values])), {
    Bikes: [1, 2],
    Parts: [null, 3],
  });
});

test("buildSeries plots descending periods in ascending order", () => {
  const rows = [
    ["2025", 2],
    ["2024", 1],
  ];
  assert.deepEqual(buildSeries({ kind: "line", x: 0, y: [1] }, 0, rows).series[0]?.values, [1, 2]);
});
