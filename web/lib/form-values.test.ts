import assert from "node:assert/strict";
import { test } from "node:test";

import { buildUrlAuthority } from "./form-values";

const CASES: [Record<string, string>, string][] = [
  [{ host: "db" }, "db:5432"],
  [{ host: "db:1", port: "2" }, "db:1"],
  [{ host: "::1" }, "[::1]:5432"],
  [{ host: "db", user: "a@b", password: "c/#" }, "a%40b:c%2F%23@db:5432"],
];

for (const [fields, expected] of CASES)
  test(`buildUrlAuthority returns ${expected}`, () => {
    assert.equal(
      buildUrlAuthority((name) => fields[name] ?? "", 5432),
      expected,
    );
  });
