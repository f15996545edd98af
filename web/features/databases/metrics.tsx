import { useQuery } from "@tanstack/react-query";
import { Sigma } from "lucide-react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { FormDialog } from "@/components/form";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { Field, Input, Select } from "@/components/ui/input";
import type { Schemas } from "@/lib/api/client";
import { splitList } from "@/lib/form-values";

import { catalogQuery, replaceItem, SOURCE_SCOPES, type TeachingProps, updateTeaching } from "./queries";

type Metric = Schemas["MetricDefinition"];

export const formatFormula = ({ expression, table, filter }: Metric) =>
  `${expression} FROM ${table}${filter && ` WHERE ${filter}`}`;

export function Metrics({ source, teaching: { metrics } }: TeachingProps) {
  const catalog = useQuery(catalogQuery(source)).data;
  const tableNames = catalog?.tables.filter(({ hidden }) => !hidden).map(({ name }) => name) ?? [];
  const saveMetric = (oldMetric?: Metric, metric?: Metric) =>
    updateTeaching(source.name, (saved) => ({ metrics: replaceItem(saved.metrics, oldMetric, metric) }));
  return (
    <Section
      title="Metrics"
      description="Figures that are computed by the same SQL in every answer."
      actions={<MetricDialog tableNames={tableNames} save={saveMetric} />}
    >
      {metrics.length ? (
        <Rows>
          {metrics.map((metric) => (
            <Row
              key={metric.name}
              title={[metric.name, ...metric.synonyms].join(" / ")}
              detail={
                <>
                  <p>{metric.description}</p>
                  <code>{formatFormula(metric)}</code>
                </>
              }
            >
              {catalog?.metrics.every(({ name }) => name !== metric.name) && (
                <Badge tone="warning">Reads hidden or missing data</Badge>
              )}
              <MetricDialog metric={metric} tableNames={tableNames} save={saveMetric} />
              <RemoveButton
                subject={metric.name}
                warning="Questions will no longer use its formula, and SQL that calls it by name will fail."
                onRemove={() => saveMetric(metric)}
                invalidates={SOURCE_SCOPES}
              />
            </Row>
          ))}
        </Rows>
      ) : (
        <EmptyState
          icon={Sigma}
          title="No metrics yet"
          description="For example, “net sales” could be SUM(total - tax) of paid orders."
        />
      )}
    </Section>
  );
}

type DialogProps = {
  metric?: Metric;
  tableNames: string[];
  save: (oldMetric: Metric | undefined, metric: Metric) => Promise<void>;
};

function MetricDialog({ metric, tableNames, save }: DialogProps) {
  const sqlProps = { className: "font-mono", spellCheck: false };
  return (
    <FormDialog
      title={metric ? "Edit the metric" : "Add a metric"}
      trigger={<AddOrEditButton noun="a metric" existingName={metric?.name} />}
      onSubmit={(getField) =>
        save(metric, {
          name: getField("name").trim(),
          synonyms: splitList(getField("synonyms"), ","),
          description: getField("description").trim(),
          table: getField("table"),
          expression: getField("expression").trim(),
          filter: getField("filter").trim(),
          date_column: getField("date_column").trim(),
        })
      }
      invalidates={SOURCE_SCOPES}
    >
      <Field label="Name">
        <Input name="name" defaultValue={metric?.name} required />
      </Field>
      <Field label="Other words for it" hint="Separated by commas.">
        <Input name="synonyms" defaultValue={metric?.synonyms.join(", ")} />
      </Field>
      <Field label="Description">
        <Input name="description" defaultValue={metric?.description} />
      </Field>
      <Field label="Table">
        <Select name="table" defaultValue={metric?.table} required>
          <option value="">Choose a table</option>
          {tableNames.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </Select>
      </Field>
      <Field label="Expression" hint="A SQL aggregate of the table's columns, such as SUM(total).">
        <Input name="expression" defaultValue={metric?.expression} required {...sqlProps} />
      </Field>
      <Field label="Filter" hint="Optional. A SQL condition, such as status = 'paid'.">
        <Input name="filter" defaultValue={metric?.filter} {...sqlProps} />
      </Field>
      <Field label="Date column" hint="Optional. It assigns a row to a period.">
        <Input name="date_column" defaultValue={metric?.date_column} {...sqlProps} />
      </Field>
    </FormDialog>
  );
}
