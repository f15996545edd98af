"use client";

import { useQuery } from "@tanstack/react-query";
import dynamic from "next/dynamic";

import { DownloadLink } from "@/components/download-link";
import { ErrorAlert, Loading } from "@/components/states";
import { Dialog, DialogContent } from "@/components/ui/dialog";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";
import { api, type Schemas, unwrap } from "@/lib/api/client";

import { PageImage } from "./page-image";

const Pdf = dynamic(() => import("./pdf"), { ssr: false, loading: Loading });

type CitationLocation = Pick<
  Schemas["Citation"],
  "document" | "document_id" | "passage_id" | "page" | "quote"
>;

/** Shows a document at the cited passage. */
export function SourceDialog({
  citation,
  onClose,
}: {
  citation: CitationLocation | null;
  onClose: () => void;
}) {
  return (
    <Dialog open={citation !== null} onOpenChange={onClose}>
      {citation && (
        <DialogContent title={citation.document} placement="right" className="max-w-3xl">
          <Source {...citation} />
        </DialogContent>
      )}
    </Dialog>
  );
}

// The request line is limited to about 64 kB, and a percent-encoded character can take nine bytes.
const MAX_QUOTE_LENGTH = 1500;

function Source({ document, document_id, passage_id, quote }: CitationLocation) {
  const path = { document: document_id ?? document, passage_id: passage_id ?? "" };
  const { data: highlight, error } = useQuery({
    queryKey: ["passage", path, quote],
    queryFn: () => {
      const params = { path, query: { quote: quote.slice(0, MAX_QUOTE_LENGTH) } };
      return unwrap(api.GET("/api/v1/documents/{document}/passages/{passage_id}", { params }));
    },
    enabled: Boolean(passage_id),
  });
  if (error || !passage_id) {
    return (
      <>
        {error && <ErrorAlert error={error} />}
        <p className="text-muted-foreground">When the answer was given, it said:</p>
        <blockquote className="border-l-2 pl-3 whitespace-pre-wrap">{quote}</blockquote>
      </>
    );
  }
  if (!highlight) return <Loading />;
  const url = `/api/v1/documents/${highlight.document_id}/file`;
  const isPdf = highlight.page !== null && /\.pdf$/i.test(highlight.document);
  const isImage = /\.(png|jpe?g|tiff?|bmp|webp)$/i.test(highlight.document);
  const download = <DownloadLink href={url}>Download</DownloadLink>;
  if (!isPdf && !isImage) {
    return (
      <>
        <Passage {...highlight} />
        {download}
      </>
    );
  }
  return (
    <Tabs defaultValue="page" className="flex min-h-0 flex-1 flex-col gap-3">
      <div className="flex items-center justify-between">
        <TabsList aria-label="View">
          <TabsTrigger value="page">Page</TabsTrigger>
          <TabsTrigger value="text">Text</TabsTrigger>
        </TabsList>
        {download}
      </div>
      <TabsContent value="page" tabIndex={-1} className="flex min-h-0 flex-1 flex-col gap-2 outline-none">
        {isPdf ? (
          <Pdf url={url} citedPage={highlight.page ?? 1} boxes={highlight.boxes} />
        ) : (
          <PageImage {...highlight} />
        )}
      </TabsContent>
      <TabsContent value="text">
        <Passage {...highlight} />
      </TabsContent>
    </Tabs>
  );
}

const scrollIntoView = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

function Passage({ text, start, end, headings, table_header, page }: Schemas["Highlight"]) {
  // The server's offsets are code points, whereas string indexes are UTF-16 units.
  const sliceCodePoints = (from: number, to?: number) => [...text].slice(from, to).join("");
  return (
    <div className="grid gap-2 rounded-xl border bg-card p-4 wrap-anywhere">
      <p className="text-xs font-medium text-muted-foreground empty:hidden">
        {[page && `Page ${page}`, ...headings].filter(Boolean).join(" › ")}
      </p>
      {table_header && <p className="font-medium">{table_header}</p>}
      <p className="text-[15px] leading-7 whitespace-pre-wrap">
        {sliceCodePoints(0, start)}
        <mark ref={scrollIntoView}>{sliceCodePoints(start, end)}</mark>
        {sliceCodePoints(end)}
      </p>
    </div>
  );
}
