import { useQuery } from "@tanstack/react-query";
import { Database, Folder } from "lucide-react";

import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { QueryBoundary } from "@/components/states";
import { SOURCE_KIND_LABELS } from "@/features/databases/queries";
import { ShareSourceButton } from "@/features/databases/share-source";
import { ShareButton } from "@/features/sharing/share-button";
import { collectionsQuery, sourcesQuery } from "@/lib/api/queries";
import { formatCount } from "@/lib/format";

const filterManageable = <Resource extends { can_manage: boolean }>(resources: Resource[]) =>
  resources.filter((resource) => resource.can_manage);

export function DataAccess() {
  const sources = useQuery({ ...sourcesQuery(), select: filterManageable });
  const collections = useQuery({ ...collectionsQuery, select: filterManageable });
  return (
    <>
      <Section title="Databases" description="Who can ask about each, and read its rows.">
        <QueryBoundary query={sources} empty={<p className="text-muted-foreground">None is connected.</p>}>
          {(resources) => (
            <Rows>
              {resources.map((source) => (
                <Row
                  key={source.name}
                  leading={<Database className="text-muted-foreground" />}
                  title={source.name}
                  detail={`${SOURCE_KIND_LABELS[source.kind]} · ${formatCount(source.tables, "table")}`}
                >
                  <ShareSourceButton source={source} />
                </Row>
              ))}
            </Rows>
          )}
        </QueryBoundary>
      </Section>
      <Section
        title="Collections"
        description="Who can ask about the files in each. To share one file, go to Documents. People share their own uploads themselves."
      >
        <QueryBoundary
          query={collections}
          empty={<p className="text-muted-foreground">There is none yet.</p>}
        >
          {(resources) => (
            <Rows>
              {resources.map(({ name, documents }) => (
                <Row
                  key={name}
                  leading={<Folder className="text-muted-foreground" />}
                  title={name}
                  detail={formatCount(documents, "document")}
                >
                  <ShareButton resource={{ kind: "collection", name }} />
                </Row>
              ))}
            </Rows>
          )}
        </QueryBoundary>
      </Section>
    </>
  );
}
