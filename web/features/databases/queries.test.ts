import assert from "node:assert/strict";
import { test } from "node:test";

import { quoteSqlName, replaceItem, type Source } from "./queries";

test("quoteSqlName splits the schema and escapes quotes by dialect", () => {
  assert.equal(quoteSqlName({ kind: "postgresql" } as Source, 'hr.a"b', "c"), '"hr"."a""b"."c"');
  assert.equal(quoteSqlName({ kind: "mysql" } as Source, "a`b"), "`a``b`");
  assert.equal(quoteSqlName({ kind: "trino" } as Source, "a.b.c"), '"a"."b"."c"');
  assert.equal(quoteSqlName({ kind: "sqlite" } as Source, "a.b"), '"a.b"');
});

test("replaceItem replaces, appends and deletes by value", () => {
  assert.deepEqual(replaceItem([[1], [2]], [1], [3]), [[3], [2]]);
  assert.deepEqual(replaceItem([1], undefined, 2), [1, 2]);
  assert.deepEqual(replaceItem([1, 2], 1), [2]);
});
