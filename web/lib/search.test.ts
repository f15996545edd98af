import assert from "node:assert/strict";
import { test } from "node:test";

import { matchesSearch } from "./search";

test("matchesSearch requires every word, ignoring case, diacritics and order", () => {
  assert.ok(matchesSearch("Überblick of sales", "SALES uber"));
  assert.ok(!matchesSearch("Überblick of sales", "sales tax"));
});
