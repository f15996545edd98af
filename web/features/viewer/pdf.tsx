import { ChevronLeft, ChevronRight, ZoomIn, ZoomOut } from "lucide-react";
import { getDocument, GlobalWorkerOptions, type PDFDocumentProxy } from "pdfjs-dist/legacy/build/pdf.mjs";
import { useEffect, useRef, useState } from "react";

import { ErrorAlert, Loading } from "@/components/states";
import { Button, IconButton } from "@/components/ui/button";
import type { Schemas } from "@/lib/api/client";

import { Highlights } from "./highlights";

// bundle.py copies these from pdfjs-dist.
GlobalWorkerOptions.workerSrc = "/pdf/worker.js";
const ASSETS = {
  cMapUrl: "/pdf/cmaps/",
  iccUrl: "/pdf/iccs/",
  standardFontDataUrl: "/pdf/standard_fonts/",
  wasmUrl: "/pdf/wasm/",
};

const MAX_SIDE = 4000; // pixels; mobile browsers reject a larger canvas
const ZOOM = 2;

/** Pages are rendered to a canvas, so the file's scripts and links are inert. */
export default function Pdf({
  url,
  citedPage,
  boxes,
}: {
  url: string;
  citedPage: number;
  boxes: Schemas["Box"][];
}) {
  const [pdf, setPdf] = useState<PDFDocumentProxy>();
  const [error, setError] = useState<Error>();
  const [page, setPage] = useState(citedPage);
  const [renderedPage, setRenderedPage] = useState<number>();
  const [zoomed, setZoomed] = useState(innerWidth < 640);
  const canvasContainer = useRef<HTMLDivElement>(null);

  useEffect(() => {
    let isActive = true;
    const loadingTask = getDocument({
      url,
      ...ASSETS,
      disableAutoFetch: true,
      disableStream: true,
    });
    loadingTask.promise.then(setPdf, (cause: Error) => isActive && setError(cause));
    return () => {
      isActive = false;
      void loadingTask.destroy();
    };
  }, [url]);

  useEffect(() => {
    let isActive = true;
    async function renderPage(pdf: PDFDocumentProxy) {
      const pdfPage = await pdf.getPage(page);
      const { width, height } = pdfPage.getViewport({ scale: 1 });
      const targetScale = (Math.min(innerWidth, 720) * ZOOM * devicePixelRatio) / width;
      const viewport = pdfPage.getViewport({
        scale: Math.min(targetScale, MAX_SIDE / Math.max(width, height)),
      });
      const canvas = document.createElement("canvas");
      Object.assign(canvas, { width: viewport.width, height: viewport.height, className: "w-full" });
      await pdfPage.render({ canvas, viewport }).promise;
      if (!isActive) return;
      canvasContainer.current?.replaceChildren(canvas);
      canvasContainer.current?.scrollIntoView({ block: "start" });
      setRenderedPage(page);
    }
    if (pdf) renderPage(pdf).catch((cause: Error) => isActive && setError(cause));
    return () => {
      isActive = false;
    };
  }, [pdf, page]);

  if (error) return <ErrorAlert error={new Error(`The PDF cannot be shown. ${error.message}`)} />;
  return (
    <>
      <div
        role="group"
        aria-label="The page"
        tabIndex={0}
        className="min-h-0 flex-1 overflow-auto rounded-xl border bg-muted p-3"
      >
        {!renderedPage && <Loading />}
        <div className="relative isolate shadow-md" style={{ width: `${zoomed ? 100 * ZOOM : 100}%` }}>
          <div
            ref={canvasContainer}
            role="img"
            aria-label={`Page ${renderedPage ?? page}`}
            className="scroll-m-3"
          />
          {renderedPage === citedPage && <Highlights key={String(zoomed)} boxes={boxes} />}
        </div>
      </div>
      <div data-repeatable className="flex items-center gap-1">
        <IconButton label="Previous page" disabled={page <= 1} onClick={() => setPage(page - 1)}>
          <ChevronLeft />
        </IconButton>
        <span aria-live="polite" className="tabular-nums">
          Page {page} {pdf && `of ${pdf.numPages}`}
        </span>
        <IconButton
          label="Next page"
          disabled={!pdf || page >= pdf.numPages}
          onClick={() => setPage(page + 1)}
        >
          <ChevronRight />
        </IconButton>
        {page !== citedPage && (
          <Button variant="ghost" size="sm" onClick={() => setPage(citedPage)}>
            Back to the quotation
          </Button>
        )}
        <IconButton
          label={zoomed ? "Zoom out" : "Zoom in"}
          className="ml-auto"
          onClick={() => setZoomed(!zoomed)}
        >
          {zoomed ? <ZoomOut /> : <ZoomIn />}
        </IconButton>
      </div>
    </>
  );
}
