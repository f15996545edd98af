import { SearchX } from "lucide-react";
import { useState } from "react";

import { Rows } from "@/components/rows";
import { SearchInput } from "@/components/search-input";
import { EmptyState } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Select } from "@/components/ui/input";
import { isIngesting } from "@/lib/api/queries";
import { formatNumber } from "@/lib/format";
import { matchesSearch } from "@/lib/search";

import { DocumentRow } from "./document-row";
import type { Document } from "./queries";
import { SelectionToolbar } from "./selection-toolbar";

const PAGE_SIZE = 100;
const STATUS_FILTERS: Record<string, (document: Document) => boolean> = {
  "Any status": () => true,
  Ready: ({ status }) => status === "complete",
  "In progress": isIngesting,
  Failed: ({ status }) => status === "failed",
  "With warnings": ({ warnings }) => warnings.length > 0,
};

export function DocumentList({ documents }: { documents: Document[] }) {
  const [search, setSearch] = useState("");
  const [statusFilter, setStatusFilter] = useState("Any status");
  const [visibleCount, setVisibleCount] = useState(PAGE_SIZE);
  const [checkedIds, setCheckedIds] = useState(new Set<string>());
  const matching = documents
    .filter(
      (document) =>
        STATUS_FILTERS[statusFilter]?.(document) &&
        matchesSearch(`${document.name} ${document.title} ${document.origin ?? ""}`, search),
    )
    .sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
  const toggleDocument = (id: string) => {
    const next = new Set(checkedIds);
    if (!next.delete(id)) next.add(id);
    setCheckedIds(next);
  };
  return (
    <>
      <div className="flex gap-2">
        <SearchInput
          label="Filter by name"
          className="flex-1"
          value={search}
          onChange={({ target }) => setSearch(target.value)}
        />
        <Select
          aria-label="Status"
          className="w-auto"
          value={statusFilter}
          onChange={({ target }) => setStatusFilter(target.value)}
        >
          {Object.keys(STATUS_FILTERS).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </Select>
      </div>
      {matching.length ? (
        <Rows>
          <SelectionToolbar
            documents={matching}
            selected={matching.filter(({ id }) => checkedIds.has(id))}
            onSelect={(selected) => setCheckedIds(new Set(selected.map(({ id }) => id)))}
          />
          {matching.slice(0, visibleCount).map((document) => (
            <DocumentRow
              key={document.id}
              document={document}
              isChecked={checkedIds.has(document.id)}
              onToggle={() => toggleDocument(document.id)}
            />
          ))}
        </Rows>
      ) : (
        <EmptyState
          icon={SearchX}
          title="No document matches"
          description="To look inside the files, use the Search tab."
        />
      )}
      {matching.length > visibleCount && (
        <Button
          variant="outline"
          className="self-center"
          onClick={() => setVisibleCount(visibleCount + PAGE_SIZE)}
        >
          Show more ({formatNumber(matching.length - visibleCount)} left)
        </Button>
      )}
    </>
  );
}
