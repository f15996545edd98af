import { useState } from "react";

import { HostFields } from "@/components/host-fields";
import { Checkbox, Field, Input, Select } from "@/components/ui/input";
import { SpreadsheetOptionFields } from "@/features/documents/spreadsheet-options";

import { SOURCE_KIND_LABELS } from "./queries";
import { getDefaultPort, SERVER_KINDS, type ServerKind, usesHttp } from "./server-url";

export function ServerFields() {
  const [kind, setKind] = useState<ServerKind>("postgresql");
  const [usesTls, setUsesTls] = useState(true);
  return (
    <div className="grid grid-cols-2 gap-4">
      <Field label="Kind">
        <Select name="kind" value={kind} onChange={({ target }) => setKind(target.value as ServerKind)}>
          {SERVER_KINDS.map((value) => (
            <option key={value} value={value}>
              {SOURCE_KIND_LABELS[value]}
            </option>
          ))}
        </Select>
      </Field>
      <Field label={kind === "trino" ? "Catalogs" : "Database"}>
        <Input
          name="database"
          autoComplete="off"
          placeholder={kind === "trino" ? "hive.sales, crm" : undefined}
          required={kind === "postgresql"}
        />
      </Field>
      <HostFields host="db.example.com" port={getDefaultPort(kind, usesTls)} />
      {usesHttp(kind) && (
        <Checkbox name="ssl" checked={usesTls} onChange={({ target }) => setUsesTls(target.checked)}>
          Use HTTPS
        </Checkbox>
      )}
      <p className="col-span-2 text-xs text-muted-foreground">
        Use an account that can only read. The password is stored encrypted. For TLS options, give a URL.
      </p>
    </div>
  );
}

export function UrlField() {
  return (
    <Field label="Connection URL" hint="PostgreSQL, MySQL, MariaDB, ClickHouse or Trino, with any options.">
      <Input
        name="url"
        placeholder="postgresql://user:password@host/database"
        autoComplete="off"
        spellCheck={false}
        required
      />
    </Field>
  );
}

export function FileFields() {
  const [path, setPath] = useState("");
  return (
    <>
      <Field
        label="Path"
        hint="A SQLite, DuckDB, CSV, Excel or Parquet file on the machine that runs InsightFlow."
      >
        <Input
          name="url"
          placeholder="/srv/data/shop.sqlite"
          value={path}
          onChange={({ target }) => setPath(target.value)}
          required
        />
      </Field>
      {/\.(csv|tsv|xls.?|ods)\s*$/i.test(path) && <SpreadsheetOptionFields />}
    </>
  );
}
