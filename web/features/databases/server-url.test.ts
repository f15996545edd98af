import assert from "node:assert/strict";
import { test } from "node:test";

import { buildServerUrl } from "./server-url";

const buildUrl = (fields: Record<string, string>) =>
  buildServerUrl((name) => ({ host: "db", user: "me", ...fields })[name] ?? "");

test("buildServerUrl follows the HTTPS checkbox, and lists Trino's catalogs", () => {
  assert.equal(buildUrl({ kind: "mysql", database: "a b" }), "mysql://me@db:3306/a%20b");
  assert.equal(buildUrl({ kind: "clickhouse", database: "a" }), "clickhouse://me@db:8123/a?ssl=false");
  assert.equal(buildUrl({ kind: "trino", ssl: "on" }), "trino://me@db:443/?ssl=true");
  assert.equal(
    buildUrl({ kind: "trino", database: "hive.sales, crm" }),
    "trino://me@db:8080/?ssl=false&include=hive.sales%2Ccrm",
  );
});
