import assert from "node:assert/strict";
import { test } from "node:test";

import { formatDuration, formatNameList, formatRelativeTime } from "./format";

test("formatDuration selects the unit", () => {
  assert.equal(formatDuration(0.25), "250 ms");
  assert.equal(formatDuration(125), "2 min 5 s");
});

test("formatRelativeTime rounds up to the next unit", () => {
  assert.equal(formatRelativeTime("2025-01-01T00:59:45Z", Date.parse("2025-01-01T00:00Z")), "in 1 hour");
});

test("formatNameList counts the names beyond maxCount", () => {
  assert.equal(formatNameList(["a", "b", "c"], 2), "a, b and 1 more");
});
