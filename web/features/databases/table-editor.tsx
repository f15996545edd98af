import { KeyRound } from "lucide-react";

import { Section } from "@/components/section";
import { Field } from "@/components/ui/input";
import type { Schemas } from "@/lib/api/client";
import { formatCount } from "@/lib/format";

import { AutosaveInput } from "./autosave-input";
import { HideButton } from "./hide-button";
import { type Source, updateTeaching } from "./queries";
import { RowsPreview } from "./rows-preview";

type TableAnnotation = Schemas["TableLesson"];
type Props = { source: Source; table: Schemas["TableOutline"]; annotation?: TableAnnotation };

export function TableEditor({ source, table, annotation }: Props) {
  const updateTable = (change: (saved: TableAnnotation) => Partial<TableAnnotation>) =>
    updateTeaching(source.name, ({ tables }) => {
      const saved = { description: "", columns: {}, ...tables[table.name] };
      return { tables: { ...tables, [table.name]: { ...saved, ...change(saved) } } };
    });
  const updateColumn = (name: string, change: Partial<Schemas["ColumnLesson"]>) =>
    updateTable(({ columns }) => ({
      columns: { ...columns, [name]: { description: "", ...columns[name], ...change } },
    }));
  const details = [
    table.is_view ? "View" : "Table",
    formatCount(table.columns.length, "column"),
    table.rows !== null && `about ${formatCount(table.rows, "row")}`,
    table.hidden && "hidden from questions",
  ];
  return (
    <Section
      title={table.name}
      description={details.filter(Boolean).join(" · ")}
      actions={
        <>
          {!table.hidden && <RowsPreview source={source} table={table.name} />}
          <HideButton
            name={table.name}
            hidden={table.hidden}
            hiddenOverride={annotation?.hidden}
            save={(hidden) => updateTable(() => ({ hidden }))}
          />
        </>
      }
    >
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="Description" hint="Changes are saved as you leave a field.">
          <AutosaveInput
            saved={annotation?.description ?? ""}
            placeholder={table.description || "What one row stands for"}
            save={(description) => updateTable(() => ({ description }))}
          />
        </Field>
        <Field label="Default filter" hint="A SQL condition that every question about this table gets.">
          <AutosaveInput
            saved={annotation?.default_filter ?? ""}
            placeholder="Such as deleted_at IS NULL"
            spellCheck={false}
            save={(condition) => updateTable(() => ({ default_filter: condition || null }))}
          />
        </Field>
      </div>
      <ul aria-label="Columns" className="divide-y rounded-xl border bg-card">
        {table.columns.map(({ name, type, description, hidden }) => (
          <li
            key={name}
            className="grid grid-cols-[minmax(0,1fr)_auto] items-center gap-x-3 gap-y-1 px-4 py-2 sm:grid-cols-[12rem_minmax(0,1fr)_auto]"
          >
            <div className="wrap-anywhere">
              <p className={hidden ? "text-muted-foreground line-through" : "font-medium"}>
                {name}{" "}
                {table.primary_key.includes(name) && (
                  <KeyRound
                    role="img"
                    aria-hidden={false}
                    aria-label="Primary key"
                    className="inline size-3.5 text-warning"
                  />
                )}
              </p>
              <p className="text-xs text-muted-foreground lowercase">{type}</p>
            </div>
            <div className="max-sm:order-last max-sm:col-span-2">
              <AutosaveInput
                aria-label={`Description of ${name}`}
                className="border-transparent not-focus:placeholder-shown:bg-transparent hover:border-input max-sm:border-input"
                saved={annotation?.columns[name]?.description ?? ""}
                placeholder={description || "Add a description"}
                save={(description) => updateColumn(name, { description })}
              />
              {!!annotation?.columns[name]?.accepted_values?.length && (
                <p className="px-3 text-xs wrap-anywhere text-muted-foreground">
                  Accepts {annotation.columns[name].accepted_values.join(", ")}
                </p>
              )}
            </div>
            {!table.hidden && (
              <HideButton
                name={name}
                hidden={hidden}
                hiddenOverride={annotation?.columns[name]?.hidden}
                save={(hidden) => updateColumn(name, { hidden })}
              />
            )}
          </li>
        ))}
      </ul>
    </Section>
  );
}
