import { useState } from "react";

import { SearchInput } from "@/components/search-input";
import { Checkbox, Fieldset } from "@/components/ui/input";
import type { FieldGetter } from "@/lib/form-values";
import { matchesSearch } from "@/lib/search";

type Option = { id: string; name: string; detail?: string | null };

export type CheckboxSelection = {
  /** Options by group heading. */
  options: Record<string, Option[]>;
  checkedIds: string[];
};

const MIN_SEARCHABLE_COUNT = 10;

/** Checkboxes named by option ID. Search hides them without unmounting, so they keep their state. */
export function CheckboxList({ options, checkedIds }: CheckboxSelection) {
  const [search, setSearch] = useState("");
  const matchesOption = ({ name, detail }: Option) => matchesSearch(`${name} ${detail ?? ""}`, search);
  const allOptions = Object.values(options).flat();
  return (
    <>
      {allOptions.length >= MIN_SEARCHABLE_COUNT && (
        <SearchInput
          label="Find a name"
          value={search}
          onChange={({ target }) => setSearch(target.value)}
          onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
        />
      )}
      <div className="-m-1 grid max-h-[45dvh] gap-4 overflow-y-auto p-1">
        {Object.entries(options).map(([legend, groupOptions]) => (
          <Fieldset key={legend} legend={legend} hidden={!groupOptions.some(matchesOption)}>
            {groupOptions.map((option) => (
              <Checkbox
                key={option.id}
                name={option.id}
                defaultChecked={checkedIds.includes(option.id)}
                className={matchesOption(option) ? undefined : "hidden"}
              >
                <span className="wrap-anywhere">
                  {option.name} <span className="text-muted-foreground">{option.detail}</span>
                </span>
              </Checkbox>
            ))}
          </Fieldset>
        ))}
        {search && !allOptions.some(matchesOption) && (
          <p className="text-muted-foreground">Nobody has that name.</p>
        )}
      </div>
    </>
  );
}

/** Saves additions before removals, so that no user who should keep access loses it in between. */
export async function saveSelection(
  getField: FieldGetter,
  { options, checkedIds }: CheckboxSelection,
  saveOption: (id: string, isChecked: boolean) => Promise<unknown>,
) {
  const ids = Object.values(options).flatMap((groupOptions) => groupOptions.map(({ id }) => id));
  for (const id of ids) if (getField(id) && !checkedIds.includes(id)) await saveOption(id, true);
  for (const id of ids) if (!getField(id) && checkedIds.includes(id)) await saveOption(id, false);
}
