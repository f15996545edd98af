import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";

import { Button } from "@/components/ui/button";
import { Menu, MenuItem } from "@/components/ui/dropdown-menu";
import { api, downloadBlob } from "@/lib/api/client";

const FORMATS = [
  ["pdf", "PDF"],
  ["docx", "Word"],
  ["md", "Markdown"],
] as const;

/** Downloads the current version of a report. */
export function ReportDownloads({ reportId }: { reportId: string }) {
  const download = useMutation({
    mutationFn: async (format: (typeof FORMATS)[number][0]) => {
      const { data, response } = await api.GET("/api/v1/reports/{report_id}/export", {
        params: { path: { report_id: reportId }, query: { format } },
        parseAs: "blob",
      });
      const encodedName = response.headers.get("Content-Disposition")?.split("''")[1];
      downloadBlob(data as Blob, decodeURIComponent(encodedName ?? `report.${format}`));
    },
  });
  return (
    <Menu
      trigger={
        <Button variant="outline" busy={download.isPending}>
          <Download /> Download report
        </Button>
      }
    >
      {FORMATS.map(([format, label]) => (
        <MenuItem key={format} onSelect={() => download.mutate(format)}>
          {label}
        </MenuItem>
      ))}
    </Menu>
  );
}
