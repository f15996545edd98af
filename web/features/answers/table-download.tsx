import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";

import { Button } from "@/components/ui/button";
import { api, downloadBlob, unwrap } from "@/lib/api/client";

const TABLE_DELIMITER_ROW = /^ *\|? *:?-+:? *(?:\| *:?-+:? *)+\|? *$/m;

/** Downloads the Markdown tables in an answer's `text` as Excel. Renders nothing if it has none. */
export function TableDownload({ turnId, text }: { turnId: string; text: string }) {
  const download = useMutation({
    mutationFn: async () => {
      const request = { params: { path: { turn_id: turnId } }, parseAs: "blob" } as const;
      downloadBlob(await unwrap(api.GET("/api/v1/turns/{turn_id}/export", request)), "table.xlsx");
    },
  });
  if (!TABLE_DELIMITER_ROW.test(text)) return null;
  return (
    <Button
      variant="outline"
      size="sm"
      className="justify-self-start"
      disabled={download.isPending}
      onClick={() => download.mutate()}
    >
      <Download /> Download as Excel
    </Button>
  );
}
