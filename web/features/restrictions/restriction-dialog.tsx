import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { FormDialog } from "@/components/form";
import { SearchInput } from "@/components/search-input";
import { Checkbox, Field, Fieldset, Input, Select } from "@/components/ui/input";
import { buildGranteeFields, EVERYONE, getGranteeId, type Grant } from "@/features/sharing/grants";
import { colleaguesQuery, groupsQuery } from "@/features/users/queries";
import { api, type Schemas } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";
import { matchesSearch } from "@/lib/search";

type Rule = Schemas["TableRule"];
type Table = Schemas["TableOutline"];
type Props = { source: string; tables: Table[]; grant?: Grant; onClose: () => void };

const MIN_SEARCHABLE_COUNT = 10;
const EMPTY_RULE: Rule = { hidden_columns: [], row_filter: null };

/** Creates a restricted grant, or replaces the restriction of `grant`. */
export function RestrictionDialog({ source, tables, grant, onClose }: Props) {
  const groups = useQuery(groupsQuery).data ?? [];
  const colleagues = useQuery(colleaguesQuery).data ?? [];
  const [rules, setRules] = useState<Record<string, Rule>>(grant?.tables ?? {});
  const [isUnrestricted, setUnrestricted] = useState(false);
  const [search, setSearch] = useState("");
  // A rule whose table was renamed or dropped stays listed, so that it can be removed.
  const names = [...new Set([...tables.map(({ name }) => name), ...Object.keys(grant?.tables ?? {})])];

  function setRule(name: string, rule?: Rule) {
    const others = Object.entries(rules).filter(([other]) => other !== name);
    setRules(Object.fromEntries(rule ? [...others, [name, rule]] : others));
  }

  function saveGrant(getField: FieldGetter) {
    const grantee = buildGranteeFields(grant ? getGranteeId(grant) : getField("grantee"), groups);
    const restriction = { unrestricted: isUnrestricted, tables: isUnrestricted ? null : rules };
    return api.POST("/api/v1/grants", {
      body: { kind: "database", name: source, ...grantee, ...restriction },
    });
  }

  return (
    <FormDialog
      title={grant ? `Access for ${grant.holder}` : "Grant restricted access"}
      description="They can use only the tables that you tick. A filter is a SQL condition, and can read :user.email, :user.groups and the attributes that you set under People."
      className="max-w-2xl"
      disabled={!isUnrestricted && Object.keys(rules).length === 0}
      onSubmit={saveGrant}
      invalidates={["grants", "actions"]}
      onClose={onClose}
    >
      {!grant && (
        <Field label="For" hint="This replaces any grant that they hold on this database.">
          <Select name="grantee" required>
            <option value="">Choose…</option>
            <option value={EVERYONE}>Everyone</option>
            {[...groups, ...colleagues].map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </Select>
        </Field>
      )}
      {grant?.tables && (
        <Checkbox checked={isUnrestricted} onChange={({ target }) => setUnrestricted(target.checked)}>
          Remove the restriction, and grant the whole database
        </Checkbox>
      )}
      {!isUnrestricted && names.length >= MIN_SEARCHABLE_COUNT && (
        <SearchInput
          label="Find a table"
          value={search}
          onChange={({ target }) => setSearch(target.value)}
          onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
        />
      )}
      {!isUnrestricted && (
        <div className="-m-1 max-h-[50dvh] overflow-y-auto p-1">
          <Fieldset legend="Tables">
            {names
              .filter((name) => matchesSearch(name, search))
              .map((name) => (
                <RuleFields
                  key={name}
                  name={name}
                  columns={tables.find((table) => table.name === name)?.columns ?? []}
                  rule={Object.hasOwn(rules, name) ? rules[name] : undefined}
                  onChange={(rule) => setRule(name, rule)}
                />
              ))}
          </Fieldset>
        </div>
      )}
    </FormDialog>
  );
}

type RuleProps = { name: string; columns: Table["columns"]; rule?: Rule; onChange: (rule?: Rule) => void };

function RuleFields({ name, columns, rule, onChange }: RuleProps) {
  const hiddenNames = rule?.hidden_columns ?? [];
  const visibleNames = columns.filter(({ hidden }) => !hidden).map((column) => column.name);
  function setHidden(column: string, isHidden: boolean) {
    const others = hiddenNames.filter((other) => other !== column);
    onChange({ ...rule, hidden_columns: isHidden ? [...others, column] : others });
  }
  return (
    <div className="grid min-w-0 gap-2">
      <Checkbox
        checked={Boolean(rule)}
        onChange={({ target }) => onChange(target.checked ? EMPTY_RULE : undefined)}
      >
        <span className="wrap-anywhere">{name}</span>
      </Checkbox>
      {rule && (
        <div className="mb-2 ml-2 grid min-w-0 gap-2 border-l pl-4 text-[13px]">
          <Input
            aria-label={`Row filter of ${name}`}
            placeholder="All rows, or: region = :user.region"
            className="font-mono md:text-[13px]"
            spellCheck={false}
            autoCapitalize="off"
            value={rule.row_filter ?? ""}
            onChange={({ target }) => onChange({ ...rule, row_filter: target.value })}
          />
          <div
            role="group"
            aria-label={`Hidden columns of ${name}`}
            className="flex flex-wrap gap-x-4 gap-y-2"
          >
            <span className="text-muted-foreground">Hide:</span>
            {[...new Set([...visibleNames, ...hiddenNames])].map((column) => (
              <Checkbox
                key={column}
                checked={hiddenNames.includes(column)}
                onChange={({ target }) => setHidden(column, target.checked)}
              >
                <span className="wrap-anywhere">{column}</span>
              </Checkbox>
            ))}
          </div>
        </div>
      )}
    </div>
  );
}
