import { queryOptions } from "@tanstack/react-query";

import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { QueryScope } from "@/lib/api/query-keys";

export type Source = Schemas["Source"];
export type Teaching = Schemas["Teaching"];
export type TeachingProps = { source: Source; teaching: Teaching };

export const SOURCE_KIND_LABELS: Record<Source["kind"], string> = {
  postgresql: "PostgreSQL",
  mysql: "MySQL or MariaDB",
  clickhouse: "ClickHouse",
  trino: "Trino",
  sqlite: "SQLite",
  duckdb: "DuckDB",
  spreadsheet: "Spreadsheet",
};

/** Query scopes invalidated by connecting, teaching or removing a source. */
export const SOURCE_SCOPES: QueryScope[] = [
  "sources",
  "catalog",
  "teaching",
  "schema-changes",
  "suggestions",
  "sample",
  "grants",
];

export const buildSourceParams = (name: string) => ({ params: { path: { name } } });

export const getSourceUrl = (source: string) => `/databases/?${new URLSearchParams({ source })}`;

export const catalogQuery = ({ name, can_manage: hidden }: Source) =>
  queryOptions({
    queryKey: ["catalog", name, hidden],
    queryFn: () =>
      unwrap(api.GET("/api/v1/sources/{name}/catalogue", { params: { path: { name }, query: { hidden } } })),
  });

const fetchTeaching = (name: string) =>
  unwrap(api.GET("/api/v1/sources/{name}/teaching", buildSourceParams(name)));

export const teachingQuery = (name: string) =>
  queryOptions({ queryKey: ["teaching", name], queryFn: () => fetchTeaching(name) });

let lastUpdate: Promise<unknown> = Promise.resolve();

/** PUT replaces the whole teaching document, so updates are serialized and each refetches it first. */
export function updateTeaching(name: string, getChanges: (saved: Teaching) => Partial<Teaching>) {
  const update = lastUpdate.then(async () => {
    const saved = await fetchTeaching(name);
    await api.PUT("/api/v1/sources/{name}/teaching", {
      ...buildSourceParams(name),
      body: { ...saved, ...getChanges(saved) },
    });
  });
  lastUpdate = update.catch(() => undefined);
  return update;
}

/** Returns the quoted identifier of `table`, or of its `column`, in the source's dialect. */
export function quoteSqlName({ kind }: Source, table: string, ...column: string[]) {
  const hasSchemas = kind !== "sqlite" && kind !== "spreadsheet";
  const quote = kind === "mysql" ? "`" : '"';
  const maxQualifiers = kind === "trino" ? 2 : Number(hasSchemas);
  const parts = table.split(".");
  const qualifiers = parts.splice(0, Math.min(maxQualifiers, parts.length - 1));
  return [...qualifiers, parts.join("."), ...column]
    .map((part) => quote + part.replaceAll(quote, quote + quote) + quote)
    .join(".");
}

/**
 * Replaces `oldItem`, compared by value, with `newItem`. Appends if it is absent; deletes if `newItem` is
 * omitted.
 */
export function replaceItem<T>(list: T[], oldItem: T | undefined, newItem?: T) {
  const index = list.findIndex((entry) => JSON.stringify(entry) === JSON.stringify(oldItem));
  const items = newItem === undefined ? [] : [newItem];
  return index < 0 ? [...list, ...items] : list.toSpliced(index, 1, ...items);
}
