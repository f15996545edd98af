import { ExternalLink, FileText } from "lucide-react";
import type { ComponentProps } from "react";

import type { Schemas } from "@/lib/api/client";

type Citation = Schemas["Citation"];
type CitationListProps = { citations: Citation[]; onOpen: (citation: Citation) => void };

const formatLocation = ({ document, page }: Citation) => (page ? `${document}, page ${page}` : document);
const getWebUrl = ({ url }: Citation) => (url && /^https?:\/\//i.test(url) ? url : null);

type CitationLinkProps = Pick<ComponentProps<"a">, "className" | "children" | "title" | "aria-label"> & {
  citation: Citation;
  onOpen: CitationListProps["onOpen"];
};

function CitationLink({ citation, onOpen, ...props }: CitationLinkProps) {
  const href = getWebUrl(citation);
  if (href && !citation.document_id) return <a href={href} target="_blank" rel="noreferrer" {...props} />;
  return <button type="button" onClick={() => onOpen(citation)} {...props} />;
}

/** Renders each `[n]` marker in `text` as a link to its citation. */
export function CitedText({ text, citations, onOpen }: CitationListProps & { text: string }) {
  return text.split(/(\[\d+\])/).map((part, index) => {
    const citation = citations.find(({ n }) => part === `[${n}]`);
    if (!citation) return part;
    return (
      <CitationLink
        key={index}
        citation={citation}
        onOpen={onOpen}
        title={formatLocation(citation)}
        aria-label={`Source ${citation.n}: ${formatLocation(citation)}`}
        className="inline-block min-w-5 rounded-md bg-primary/10 px-1 text-center align-[1px] text-xs leading-5 font-semibold text-primary hover:bg-primary/20"
      >
        {citation.n}
      </CitationLink>
    );
  });
}

export function Citations({ citations, onOpen }: CitationListProps) {
  return (
    <ul aria-label="Sources" className="grid gap-2">
      {citations.map((citation) => {
        const url = getWebUrl(citation);
        const host = url?.split("/")[2];
        const Icon = url && !citation.document_id ? ExternalLink : FileText;
        return (
          <li key={citation.n} className="min-w-0">
            <CitationLink
              citation={citation}
              onOpen={onOpen}
              className="grid w-full grid-cols-1 gap-1 rounded-xl border bg-card px-3 py-2.5 text-left text-[13px] shadow-xs hover:bg-muted"
            >
              <span className="flex items-center gap-2 font-medium">
                <span className="text-primary">{citation.n}</span>
                <span className="truncate">{formatLocation(citation)}</span>
                <span className="shrink-0 font-normal text-muted-foreground">
                  {[host, citation.date].filter(Boolean).join(" · ")}
                </span>
                <Icon className="ml-auto size-4 shrink-0 text-muted-foreground" />
              </span>
              <q className="line-clamp-3 text-muted-foreground wrap-anywhere">{citation.quote}</q>
            </CitationLink>
            {url && citation.document_id && (
              <a
                href={url}
                target="_blank"
                rel="noreferrer"
                aria-label={`Open the original of ${citation.document}`}
                className="ml-3 inline-flex items-center gap-1 py-1 text-xs text-primary hover:underline"
              >
                Open the original <ExternalLink className="size-3" />
              </a>
            )}
          </li>
        );
      })}
    </ul>
  );
}
