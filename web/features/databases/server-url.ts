import { buildUrlAuthority, type FieldGetter, splitList } from "@/lib/form-values";

export const SERVER_KINDS = ["postgresql", "mysql", "clickhouse", "trino"] as const;
export type ServerKind = (typeof SERVER_KINDS)[number];

export const usesHttp = (kind: ServerKind) => kind === "clickhouse" || kind === "trino";

export const getDefaultPort = (kind: ServerKind, usesTls: boolean) =>
  ({ postgresql: 5432, mysql: 3306, clickhouse: usesTls ? 8443 : 8123, trino: usesTls ? 443 : 8080 })[kind];

export function buildServerUrl(getField: FieldGetter) {
  const kind = getField("kind") as ServerKind;
  const usesTls = Boolean(getField("ssl"));
  const origin = `${kind}://${buildUrlAuthority(getField, getDefaultPort(kind, usesTls))}`;
  if (kind === "trino") {
    const include = splitList(getField("database"), ",").join(",");
    return `${origin}/?${new URLSearchParams({ ssl: String(usesTls), ...(include && { include }) })}`;
  }
  const url = `${origin}/${encodeURIComponent(getField("database").trim())}`;
  return usesHttp(kind) ? `${url}?ssl=${usesTls}` : url;
}
