import { formatFormula } from "./metrics";
import type { Teaching } from "./queries";

/** One part of a proposal that can be accepted alone. */
export type ProposalEntry = {
  id: string;
  group: string;
  label: string;
  detail: string;
  addTo: (teaching: Teaching) => void;
};

export function listEntries({ tables, joins, metrics }: Teaching): ProposalEntry[] {
  const entries: ProposalEntry[] = [];
  const addEntry = (group: string, label: string, detail: string, addTo: ProposalEntry["addTo"]) =>
    detail && entries.push({ id: JSON.stringify([group, label, detail]), group, label, detail, addTo });

  for (const [table, { description, columns }] of Object.entries(tables)) {
    const getTable = (teaching: Teaching) => (teaching.tables[table] ??= { description: "", columns: {} });
    addEntry(table, "The table", description, (teaching) => (getTable(teaching).description = description));
    for (const [name, column] of Object.entries(columns)) {
      const values = column.accepted_values?.length ? `Accepts ${column.accepted_values.join(", ")}` : "";
      const detail = [column.description, values].filter(Boolean).join(" · ");
      addEntry(table, name, detail, (teaching) => (getTable(teaching).columns[name] = column));
    }
  }
  for (const metric of metrics) {
    const detail = [metric.description, formatFormula(metric)].filter(Boolean).join(" · ");
    addEntry(metric.table, `Metric: ${metric.name}`, detail, (teaching) => {
      // Separate draft requests can propose the same name.
      if (teaching.metrics.every(({ name }) => name.toLowerCase() !== metric.name.toLowerCase()))
        teaching.metrics.push(metric);
    });
  }
  for (const join of joins) addEntry("Joins", "Join", join, (teaching) => teaching.joins.push(join));
  return entries;
}

export function buildAdditions(entries: ProposalEntry[]) {
  const additions: Teaching = {
    description: "",
    tables: {},
    terms: [],
    metrics: [],
    joins: [],
    verified: [],
  };
  for (const { addTo } of entries) addTo(additions);
  return additions;
}
