import { useState } from "react";

import { ErrorAlert, Loading } from "@/components/states";
import type { Schemas } from "@/lib/api/client";

import { Highlights } from "./highlights";

/** The cited page of a scan or photograph. */
export function PageImage({ document_id, document, page, boxes }: Schemas["Highlight"]) {
  const [state, setState] = useState<"loading" | "loaded" | "failed">("loading");
  if (state === "failed")
    return <ErrorAlert error={new Error("The image cannot be shown. Download it, or open the Text tab.")} />;
  return (
    <div
      role="group"
      aria-label="The page"
      tabIndex={0}
      className="min-h-0 flex-1 overflow-auto rounded-xl border bg-muted p-3"
    >
      {state === "loading" && <Loading />}
      <div className="relative isolate min-w-xl shadow-md">
        <img
          src={`/api/v1/documents/${document_id}/image?page=${page ?? 1}`}
          alt={`${document}, page ${page ?? 1}`}
          className="w-full"
          onLoad={() => setState("loaded")}
          onError={() => setState("failed")}
        />
        {state === "loaded" && <Highlights boxes={boxes} />}
      </div>
    </div>
  );
}
