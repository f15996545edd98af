import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { Form } from "@/components/form";
import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { Badge } from "@/components/ui/badge";
import { Field, Select, Textarea } from "@/components/ui/input";
import { ResultTable } from "@/features/results/result-table";
import { colleaguesQuery } from "@/features/users/queries";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";
import { formatCount } from "@/lib/format";

export function ViewAs({ source }: { source: string }) {
  const colleagues = useQuery(colleaguesQuery).data ?? [];
  const [view, setView] = useState<Schemas["UserView"]>();
  function fetchView(getField: FieldGetter) {
    const body = { source, person: getField("person"), sql: getField("sql").trim() || null };
    setView(undefined);
    return unwrap(api.POST("/api/v1/grants/view-as", { body }));
  }
  return (
    <Section title="View as a user" description="Check what someone can read. The audit log records it.">
      <Form submitLabel="View" onSubmit={fetchView} onSuccess={setView} onEdit={() => setView(undefined)}>
        <div className="grid gap-4 sm:grid-cols-[14rem_1fr]">
          <Field label="User">
            <Select name="person" required>
              <option value="">Choose…</option>
              {colleagues.map(({ id, name }) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </Select>
          </Field>
          <Field label="SQL" hint="Leave it empty to list their tables.">
            <Textarea
              name="sql"
              spellCheck={false}
              autoCapitalize="off"
              className="min-h-9 font-mono md:text-[13px]"
            />
          </Field>
        </div>
      </Form>
      {view?.query && (
        <ResultTable
          columns={view.query.columns}
          rows={view.query.rows}
          quantityColumns={view.query.quantity_columns}
          percentColumns={view.query.percent_columns}
          className="max-h-96 rounded-lg border"
        />
      )}
      {view && !view.query && (
        <Rows>
          {view.tables.map(({ name, columns, rows, is_filtered, row_filter, error }) => (
            <Row
              key={name}
              title={name}
              detail={
                <>
                  <p>{columns.join(", ")}</p>
                  {error ? <p>{error}</p> : row_filter && <code>{row_filter}</code>}
                </>
              }
            >
              {error && <Badge tone="danger">Refused</Badge>}
              {!error && is_filtered && <Badge tone="info">Filtered</Badge>}
              {!error && rows !== null && <Badge tone="neutral">{formatCount(rows, "row")}</Badge>}
            </Row>
          ))}
        </Rows>
      )}
    </Section>
  );
}
