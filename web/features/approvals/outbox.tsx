import { useQuery } from "@tanstack/react-query";
import { File, FolderOutput } from "lucide-react";

import { DownloadLink } from "@/components/download-link";
import { RelativeTime, Row, Rows } from "@/components/rows";
import { EmptyState, QueryBoundary } from "@/components/states";
import { api, unwrap } from "@/lib/api/client";
import { formatBytes } from "@/lib/format";

export function Outbox() {
  const query = useQuery({
    queryKey: ["outbox"],
    queryFn: () => unwrap(api.GET("/api/v1/outbox")),
    staleTime: 0,
  });
  return (
    <QueryBoundary
      query={query}
      empty={
        <EmptyState
          icon={FolderOutput}
          title="The outbox is empty"
          description="Approved files are saved here. So are approved emails, as drafts, while no mail server is set."
        />
      }
    >
      {(files) => (
        <Rows>
          {files.map(({ name, size, modified_at }) => (
            <Row
              key={name}
              leading={<File className="text-muted-foreground" />}
              title={name}
              detail={
                <>
                  {formatBytes(size)} · <RelativeTime timestamp={modified_at} />
                </>
              }
            >
              <DownloadLink href={`/api/v1/outbox/${encodeURIComponent(name)}`} label={`Download ${name}`}>
                Download
              </DownloadLink>
            </Row>
          ))}
        </Rows>
      )}
    </QueryBoundary>
  );
}
