import { useQuery } from "@tanstack/react-query";
import { ChevronDown, X } from "lucide-react";
import { useState } from "react";

import { Button } from "@/components/ui/button";
import { Menu, MenuCheckboxItem, MenuLabel } from "@/components/ui/dropdown-menu";
import { Input } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { formatNameList } from "@/lib/format";

import type { FilterValues, Layout } from "./queries";

type Value = Schemas["FilterValue"];
type ControlProps = { filter: Schemas["DashboardFilter"]; value: Value; onChange: (value: Value) => void };

const EMPTY_VALUE: Value = { values: [] };

const isReversed = ({ start, end }: Value) => Boolean(start && end && start > end);

/** Returns the values that are set and valid, of the filters that `layout` still has. */
export function selectActiveFilters(layout: Layout, values: FilterValues): FilterValues {
  return Object.fromEntries(
    Object.entries(values).filter(
      ([name, value]) =>
        layout.filters.some((filter) => filter.name === name) &&
        (value.start || value.end || value.values.length) &&
        !isReversed(value),
    ),
  );
}

type Props = { layout: Layout; values: FilterValues; onChange: (values: FilterValues) => void };

export function FilterBar({ layout, values, onChange }: Props) {
  const [resetCount, setResetCount] = useState(0); // remounts the uncontrolled date inputs
  if (!layout.filters.length) return null;
  function clearFilters() {
    onChange({});
    setResetCount(resetCount + 1);
  }
  return (
    <div
      key={resetCount}
      role="group"
      aria-label="Filters"
      className="flex flex-wrap items-end gap-x-4 gap-y-3"
    >
      {layout.filters.map((filter) => {
        const props = {
          filter,
          value: (Object.hasOwn(values, filter.name) && values[filter.name]) || EMPTY_VALUE,
          onChange: (value: Value) => onChange({ ...values, [filter.name]: value }),
        };
        return (
          <div key={filter.name} className="grid max-w-full min-w-0 grid-cols-1 gap-1">
            <span className="truncate text-xs font-medium text-muted-foreground">{filter.name}</span>
            {filter.kind === "date" ? (
              <DateRange {...props} />
            ) : (
              <Categories dashboard={layout.id} {...props} />
            )}
          </div>
        );
      })}
      {Object.keys(values).length > 0 && (
        <Button variant="ghost" onClick={clearFilters}>
          <X /> Clear filters
        </Button>
      )}
    </div>
  );
}

function DateRange({ filter, value, onChange }: ControlProps) {
  const renderInput = (bound: "start" | "end", label: string) => (
    <Input
      type="date"
      min="1000-01-01"
      max="9998-12-31"
      aria-label={`${filter.name}: ${label}`}
      className="w-40"
      // A year that is still being typed is below `min`.
      onChange={({ target }) =>
        onChange({ ...value, [bound]: (target.validity.valid && target.value) || null })
      }
    />
  );
  return (
    <>
      <div className="flex items-center gap-2">
        {renderInput("start", "first day")} – {renderInput("end", "last day")}
      </div>
      {isReversed(value) && (
        <p role="alert" className="text-xs text-warning">
          The first day is after the last, so this filter is off.
        </p>
      )}
    </>
  );
}

function Categories({ dashboard, filter, value, onChange }: ControlProps & { dashboard: string }) {
  const params = { path: { dashboard }, query: { name: filter.name } };
  const choices = useQuery({
    queryKey: ["filter-choices", dashboard, filter],
    queryFn: ({ signal }) =>
      unwrap(api.GET("/api/v1/dashboards/{dashboard}/filter-choices", { params, signal })),
    refetchOnWindowFocus: false,
  });
  const selected = value.values;
  const summary = selected.length ? formatNameList(selected, 2) : "All";
  return (
    <Menu
      align="start"
      trigger={
        <Button
          variant="outline"
          className="max-w-64 min-w-36 justify-between"
          aria-label={`${filter.name}: ${summary}`}
        >
          <span className="truncate">{summary}</span> <ChevronDown />
        </Button>
      }
    >
      {!choices.data && <MenuLabel>{choices.error?.message ?? "Loading…"}</MenuLabel>}
      {choices.data?.values.map((choice) => (
        <MenuCheckboxItem
          key={choice}
          checked={selected.includes(choice)}
          onCheckedChange={(isChecked) =>
            onChange({
              values: isChecked ? [...selected, choice] : selected.filter((each) => each !== choice),
            })
          }
        >
          {choice || "(empty)"}
        </MenuCheckboxItem>
      ))}
      {choices.data?.truncated && (
        <MenuLabel>Only the first {choices.data.values.length} are listed.</MenuLabel>
      )}
    </Menu>
  );
}
