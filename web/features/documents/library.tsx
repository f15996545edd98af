import { useQuery } from "@tanstack/react-query";
import { Files } from "lucide-react";

import { RemoveButton } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { formatGrantees, useGrants } from "@/features/sharing/grants";
import { ShareButton } from "@/features/sharing/share-button";
import { api } from "@/lib/api/client";
import { formatCount } from "@/lib/format";
import { useMe } from "@/lib/session";
import { useSearchParam } from "@/lib/use-search-param";

import { Collections } from "./collections";
import { DocumentList } from "./document-list";
import { DEFAULT_COLLECTION, DOCUMENT_SCOPES, libraryQuery } from "./queries";
import { Uploader } from "./uploader";

export function Library() {
  const [collection, setCollection] = useSearchParam("collection");
  const destinationHint = useDestinationHint(collection ?? DEFAULT_COLLECTION);
  return (
    <QueryBoundary query={useQuery(libraryQuery)}>
      {(allDocuments) => {
        const documents = collection
          ? allDocuments.filter((document) => document.collection === collection)
          : allDocuments;
        const managedCount = documents.filter((document) => document.can_manage).length;
        return (
          <div className="grid grid-cols-1 gap-6 lg:grid-cols-[12rem_minmax(0,1fr)]">
            <Collections documents={allDocuments} selected={collection} onSelect={setCollection} />
            <Section
              title={collection ?? "All documents"}
              description={destinationHint}
              actions={
                collection &&
                managedCount > 0 && (
                  <>
                    <ShareButton resource={{ kind: "collection", name: collection }} />
                    <RemoveButton
                      verb="Delete"
                      subject={`the collection ${collection}`}
                      warning={`${managedCount < documents.length ? "Your" : "Its"} ${formatCount(managedCount, "document")} will be deleted for good, and any folder, wiki or drive that fills it will no longer be synced.`}
                      onRemove={() =>
                        api
                          .DELETE("/api/v1/collections/{name}", { params: { path: { name: collection } } })
                          .then(() => setCollection(null))
                      }
                      invalidates={[...DOCUMENT_SCOPES, "watches", "connectors"]}
                    />
                  </>
                )
              }
            >
              <Uploader compact={documents.length > 0} collection={collection ?? DEFAULT_COLLECTION} />
              {documents.length ? (
                <DocumentList key={collection} documents={documents} />
              ) : (
                <EmptyState
                  icon={Files}
                  title={collection ? "This collection is empty" : "No documents yet"}
                  description="Each can be asked about as soon as it has been read."
                />
              )}
            </Section>
          </div>
        );
      }}
    </QueryBoundary>
  );
}

/** Describes who will see an upload, since a file added to a shared collection is shared immediately. */
function useDestinationHint(name: string) {
  const { is_admin } = useMe();
  const grants = useGrants([{ kind: "collection", name }]);
  const prefix = `New files go into “${name}”`;
  if (!grants) return `${prefix}.`;
  if (grants.length) return `${prefix}, which is shared with ${formatGrantees(grants)}.`;
  return `${prefix}, and only ${is_admin ? "admins" : "you"} can see them until you share them.`;
}
