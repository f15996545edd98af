import { useQuery } from "@tanstack/react-query";
import { SearchX, TextSearch } from "lucide-react";
import { useState } from "react";

import { Row, Rows } from "@/components/rows";
import { SearchInput } from "@/components/search-input";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Select } from "@/components/ui/input";
import { SourceDialog } from "@/features/viewer/viewer";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { collectionsQuery } from "@/lib/api/queries";
import { createFieldGetter } from "@/lib/form-values";

type Hit = Schemas["SearchHit"];

export function PassageSearch() {
  const [body, setBody] = useState<Schemas["SearchRequest"]>({ query: "", limit: 20 });
  // Part of the query key, so that resubmitting the same text refetches.
  const [submissionCount, setSubmissionCount] = useState(0);
  const [selected, setSelected] = useState<Hit | null>(null);
  const collections = useQuery(collectionsQuery).data;
  const hits = useQuery({
    queryKey: ["passages", body, submissionCount],
    gcTime: 0,
    queryFn: async () => (await unwrap(api.POST("/api/v1/search", { body }))).hits,
    enabled: Boolean(body.query),
  });
  return (
    <>
      <form
        role="search"
        className="flex flex-wrap gap-2"
        onSubmit={(event) => {
          event.preventDefault();
          const getField = createFieldGetter(event.currentTarget);
          // List every collection explicitly, since the default excludes the sample company's.
          const sources = getField("within") ? [getField("within")] : collections?.map(({ name }) => name);
          setBody({ ...body, query: getField("query").trim(), sources });
          setSubmissionCount(submissionCount + 1);
        }}
      >
        <SearchInput name="query" label="Words or a question" className="flex-1 basis-72" />
        <Select
          name="within"
          aria-label="Collection"
          className="w-44"
          onChange={({ target }) => target.form?.requestSubmit()}
        >
          <option value="">All collections</option>
          {collections?.map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </Select>
        <Button type="submit">Search</Button>
      </form>
      {body.query ? (
        <QueryBoundary query={hits} empty={<EmptyState icon={SearchX} title="No passage was found" />}>
          {(hitList) => (
            <Rows>
              {hitList.map((hit) => (
                <Passage key={hit.passage_id} hit={hit} query={body.query} onOpen={() => setSelected(hit)} />
              ))}
            </Rows>
          )}
        </QueryBoundary>
      ) : (
        <EmptyState
          icon={TextSearch}
          title="Search inside every document"
          description="Passages are found by their words and by their meaning, best first."
        />
      )}
      <SourceDialog
        citation={selected && { ...selected, quote: selected.text }}
        onClose={() => setSelected(null)}
      />
    </>
  );
}

const WORD = /([\p{L}\p{N}]{3,})/u;

function Passage({ hit, query, onOpen }: { hit: Hit; query: string; onOpen: () => void }) {
  const queryWords = new Set(
    query
      .toLowerCase()
      .split(WORD)
      .filter((part) => WORD.test(part)),
  );
  return (
    <Row
      title={
        <button type="button" className="text-left text-primary hover:underline" onClick={onOpen}>
          {hit.document}
          {hit.page !== null && `, page ${hit.page}`}
        </button>
      }
      detail={
        <>
          {hit.headings.join(" › ")}
          <p className="mt-1 line-clamp-6 text-sm whitespace-pre-line text-foreground">
            {hit.table_header && `${hit.table_header}\n`}
            {hit.text
              .split(WORD)
              .map((part, index) =>
                queryWords.has(part.toLowerCase()) ? <mark key={index}>{part}</mark> : part,
              )}
          </p>
        </>
      }
    />
  );
}
