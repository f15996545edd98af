import { useQuery } from "@tanstack/react-query";
import { Cable, RefreshCw } from "lucide-react";

import { RelativeTime, RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { IconButton } from "@/components/ui/button";
import { ShareButton } from "@/features/sharing/share-button";
import { api, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatCount } from "@/lib/format";

import { EditConnectorDialog, NewConnectorDialog } from "./connector-dialogs";
import { type Connector, CONNECTOR_KINDS } from "./connector-kinds";
import { DOCUMENT_SCOPES } from "./queries";

export function Connectors() {
  const query = useQuery({
    queryKey: ["connectors"],
    queryFn: () => unwrap(api.GET("/api/v1/connectors")),
    refetchInterval: ({ state: { data = [] } }) => (data.some(({ syncing }) => syncing) ? 1000 : 30_000),
  });
  return (
    <Section
      title="Wikis and drives"
      description="Each fills a collection that only admins see until it is shared."
      actions={<NewConnectorDialog />}
    >
      <QueryBoundary query={query} empty={<EmptyState icon={Cable} title="No wiki or drive is connected" />}>
        {(connectors) => (
          <Rows>
            {connectors.map((connector) => (
              <ConnectorRow key={connector.name} connector={connector} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function ConnectorRow({ connector }: { connector: Connector }) {
  const { name, kind, url, scope, document_count, syncing, synced_at, problem, from_settings } = connector;
  const request = { params: { path: { name } } };
  const syncMutation = useApiMutation(() => api.POST("/api/v1/connectors/{name}/sync", request), {
    invalidates: ["connectors"],
  });
  return (
    <Row
      title={name}
      detail={
        <>
          <p>
            {[CONNECTOR_KINDS[kind].label, url, scope, from_settings && "defined by settings"]
              .filter(Boolean)
              .join(" · ")}
          </p>
          <p>
            {formatCount(document_count, "document")} ·{" "}
            {syncing || !synced_at ? (
              "syncing…"
            ) : (
              <>
                checked <RelativeTime timestamp={synced_at} />
              </>
            )}
          </p>
          {problem && <p className="text-destructive">{problem}</p>}
        </>
      }
    >
      {document_count > 0 && <ShareButton resource={{ kind: "collection", name }} />}
      <IconButton
        label={`Sync ${name} now`}
        busy={syncing || syncMutation.isPending}
        onClick={() => syncMutation.mutate()}
      >
        <RefreshCw />
      </IconButton>
      {!from_settings && (
        <>
          <EditConnectorDialog connector={connector} />
          <RemoveButton
            verb="Delete"
            subject={name}
            warning="Its documents are deleted from InsightFlow. The wiki or drive is not changed."
            onRemove={() => api.DELETE("/api/v1/connectors/{name}", request)}
            invalidates={["connectors", ...DOCUMENT_SCOPES]}
          />
        </>
      )}
    </Row>
  );
}
