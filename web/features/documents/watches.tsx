import { useQuery } from "@tanstack/react-query";
import { FolderSync, Plus } from "lucide-react";

import { FormDialog } from "@/components/form";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Field, Input } from "@/components/ui/input";
import { api, unwrap } from "@/lib/api/client";
import { formatRelativeTime } from "@/lib/format";

import { DOCUMENT_SCOPES } from "./queries";

export function Watches() {
  const query = useQuery({ queryKey: ["watches"], queryFn: () => unwrap(api.GET("/api/v1/watches")) });
  return (
    <Section
      title="Watched folders"
      description="Folders on the server whose new, edited and deleted files are followed."
      actions={<NewWatchDialog />}
    >
      <QueryBoundary query={query} empty={<EmptyState icon={FolderSync} title="No folder is watched" />}>
        {(watches) => (
          <Rows>
            {watches.map(({ id, path, collection, problem, scanned_at }) => (
              <Row
                key={id}
                title={path}
                detail={
                  <>
                    Fills “{collection}”{scanned_at && ` · checked ${formatRelativeTime(scanned_at)}`}
                    {problem && <p className="text-destructive">{problem}</p>}
                  </>
                }
              >
                <RemoveButton
                  verb="Stop watching"
                  subject={path}
                  warning="Its documents stay, but will no longer follow the folder."
                  onRemove={() =>
                    api.DELETE("/api/v1/watches/{watch_id}", { params: { path: { watch_id: id } } })
                  }
                  invalidates={["watches"]}
                />
              </Row>
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function NewWatchDialog() {
  return (
    <FormDialog
      title="Watch a folder"
      submitLabel="Watch"
      onSubmit={(getField) =>
        api.POST("/api/v1/watches", {
          body: { path: getField("path").trim(), collection: getField("collection") || null },
        })
      }
      invalidates={["watches", ...DOCUMENT_SCOPES]}
      trigger={
        <Button variant="outline">
          <Plus /> Watch a folder
        </Button>
      }
    >
      <Field label="Folder" hint="Its full path on the machine that runs InsightFlow.">
        <Input name="path" placeholder="/srv/policies" required />
      </Field>
      <Field label="Collection" hint="Leave it empty to use the folder's name.">
        <Input name="collection" />
      </Field>
    </FormDialog>
  );
}
