import { useQuery } from "@tanstack/react-query";
import { EyeOff, Table2 } from "lucide-react";
import { useState } from "react";

import { SearchInput } from "@/components/search-input";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { matchesSearch } from "@/lib/search";
import { useSearchParam } from "@/lib/use-search-param";

import { catalogQuery, type Source, type Teaching } from "./queries";
import { TableEditor } from "./table-editor";
import { TableView } from "./table-view";

/** Read-only if `teaching` is undefined. */
export function SchemaBrowser({ source, teaching }: { source: Source; teaching?: Teaching }) {
  const [search, setSearch] = useState("");
  const [selectedTable, setSelectedTable] = useSearchParam("table");
  return (
    <QueryBoundary query={useQuery(catalogQuery(source))}>
      {({ tables }) => {
        const matching = tables.filter((table) =>
          [table, ...table.columns].some(({ name }) => matchesSearch(name, search)),
        );
        const table = tables.find(({ name }) => name === selectedTable) ?? tables[0];
        if (!table) return <EmptyState icon={Table2} title="It has no table that this account can read" />;
        return (
          <div className="grid grid-cols-1 items-start gap-6 lg:grid-cols-[14rem_minmax(0,1fr)]">
            <nav aria-label="Tables" className="flex flex-col gap-2 lg:sticky lg:top-4">
              <SearchInput
                label="Table or column"
                value={search}
                onChange={({ target }) => setSearch(target.value)}
              />
              <div className="relative -m-1 flex max-h-44 flex-col gap-0.5 overflow-y-auto p-1 lg:max-h-[70dvh]">
                {matching.map(({ name, hidden }) => (
                  <Button
                    key={name}
                    variant="ghost"
                    size="sm"
                    title={name}
                    className="justify-start gap-2"
                    aria-pressed={name === table.name}
                    onClick={() => setSelectedTable(name)}
                  >
                    {hidden ? <EyeOff /> : <Table2 />}
                    <span className="truncate">{name}</span>
                    {hidden && <span className="sr-only">(hidden)</span>}
                  </Button>
                ))}
                {!matching.length && <p className="p-2 text-muted-foreground">Nothing has that name.</p>}
              </div>
            </nav>
            {teaching ? (
              <TableEditor
                key={table.name}
                source={source}
                table={table}
                annotation={teaching.tables[table.name]}
              />
            ) : (
              <TableView source={source} table={table} />
            )}
          </div>
        );
      }}
    </QueryBoundary>
  );
}
