import assert from "node:assert/strict";
import { test } from "node:test";

import { describeColumns, sortRows, toNumber } from "./cells";

test("toNumber parses decimals but not zero-padded codes", () => {
  assert.equal(toNumber("-1.5"), -1.5);
  assert.equal(toNumber("007"), null);
});

test("describeColumns names unaliased aggregates", () => {
  const names = describeColumns(["COUNT(*)", "SUM(t.miles)"], []).map(({ name }) => name);
  assert.deepEqual(names, ["Count", "Total miles"]);
});

test("describeColumns groups integer digits only in quantity columns", () => {
  const [founded, units] = describeColumns(["founded", "units"], [[2021, 2021]], [1]);
  assert.equal(founded?.useGrouping, false);
  assert.equal(units?.useGrouping, true);
});

test("sortRows puts nulls last in both directions", () => {
  assert.deepEqual(sortRows([[null], [10], [9]], 0, true, 1).flat(), [9, 10, null]);
  assert.deepEqual(sortRows([[null], [9], [10]], 0, true, -1).flat(), [10, 9, null]);
});
