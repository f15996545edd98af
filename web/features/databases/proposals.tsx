import { FileJson, FolderOpen, Sparkles } from "lucide-react";
import { type ChangeEvent, useEffect, useRef, useState } from "react";
import { toast } from "sonner";

import { type DroppedFile, takeSelectedFiles } from "@/components/drop-zone";
import { Section } from "@/components/section";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Checkbox, Fieldset } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatCount } from "@/lib/format";

import { buildAdditions, listEntries } from "./proposal-entries";
import { buildSourceParams, type Source, SOURCE_SCOPES } from "./queries";

type Proposal = Schemas["TeachingProposal"];

// Build output, and files that can hold credentials, are not uploaded.
const EXCLUDED_PATH =
  /^[^/]+\/(target|dbt_packages|logs|node_modules)\/|\/site-packages\/|\/(profiles|packages|package-lock|dependencies|dbt_project)\.ya?ml$/;

const isProjectFile = ({ path }: DroppedFile) => /\.(ya?ml|md)$/.test(path) && !EXCLUDED_PATH.test(path);

export function Proposals({ source: { name } }: { source: Source }) {
  const [proposals, setProposals] = useState<Proposal[]>([]);
  const manifestInput = useRef<HTMLInputElement>(null);
  const directoryInput = useRef<HTMLInputElement>(null);
  const draftController = useRef<AbortController>(null);
  useEffect(() => () => draftController.current?.abort(), []);

  const draft = useApiMutation(async () => {
    const { signal } = (draftController.current = new AbortController());
    setProposals([]);
    let tables: string[] = [];
    try {
      do {
        const request = { ...buildSourceParams(name), body: { tables }, signal };
        const proposal: Proposal = await unwrap(api.POST("/api/v1/sources/{name}/teaching/draft", request));
        setProposals((earlier) => [...earlier, proposal]);
        tables = proposal.remaining_tables;
      } while (tables.length);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  });
  const preview = useApiMutation(async (selectedFiles: DroppedFile[]) => {
    setProposals([]);
    const texts = selectedFiles.map(async ({ path, file }) => [path, await file.text()] as const);
    const request = {
      ...buildSourceParams(name),
      body: { files: Object.fromEntries(await Promise.all(texts)) },
    };
    setProposals([await unwrap(api.POST("/api/v1/sources/{name}/teaching/dbt", request))]);
  });
  const isBusy = draft.isPending || preview.isPending;
  const remainingCount = proposals.at(-1)?.remaining_tables.length;
  const buttonProps = { size: "sm", variant: "outline", disabled: isBusy } as const;
  return (
    <Section
      title="Draft and import"
      description="Nothing applies until you accept it, and what is already taught is kept."
    >
      <div className="flex flex-wrap gap-2">
        <Button {...buttonProps} busy={draft.isPending} onClick={() => draft.mutate()}>
          <Sparkles /> Draft with the model
        </Button>
        <Button {...buttonProps} onClick={() => directoryInput.current?.click()}>
          <FolderOpen /> Import a dbt project
        </Button>
        <Button {...buttonProps} onClick={() => manifestInput.current?.click()}>
          <FileJson /> Import a dbt manifest
        </Button>
      </div>
      <input
        ref={directoryInput}
        type="file"
        hidden
        aria-label="dbt project"
        {...{ webkitdirectory: "" }}
        onChange={(event: ChangeEvent<HTMLInputElement>) =>
          preview.mutate(takeSelectedFiles(event).filter(isProjectFile))
        }
      />
      <input
        ref={manifestInput}
        type="file"
        hidden
        aria-label="dbt manifest"
        accept=".json"
        onChange={(event) => preview.mutate(takeSelectedFiles(event))}
      />
      {draft.isPending && (
        <div role="status" className="flex items-center gap-3 text-muted-foreground">
          {remainingCount ? `Drafting: ${formatCount(remainingCount, "table")} left.` : "Drafting."}
          <Button size="sm" variant="ghost" onClick={() => draftController.current?.abort()}>
            Stop
          </Button>
        </div>
      )}
      {proposals.length > 0 && (
        <ProposalReview name={name} proposals={proposals} isBusy={isBusy} onClose={() => setProposals([])} />
      )}
    </Section>
  );
}

type ReviewProps = { name: string; proposals: Proposal[]; isBusy: boolean; onClose: () => void };

function ProposalReview({ name, proposals, isBusy, onClose }: ReviewProps) {
  const [rejectedIds, setRejectedIds] = useState<string[]>([]);
  const entries = proposals.flatMap(({ additions }) => (additions ? listEntries(additions) : []));
  const selectedEntries = entries.filter(({ id }) => !rejectedIds.includes(id));
  const unmatched = proposals.flatMap((proposal) => proposal.unmatched);
  const warnings = proposals.flatMap((proposal) => proposal.warnings);
  const accept = useApiMutation(
    async () => {
      const body = buildAdditions(selectedEntries);
      await api.PATCH("/api/v1/sources/{name}/teaching", { ...buildSourceParams(name), body });
      toast.success(`Added to ${name}.`);
      onClose();
    },
    { invalidates: SOURCE_SCOPES },
  );
  return (
    <>
      {unmatched.length > 0 && (
        <Alert tone="warning" title="Matched no visible table or column">
          {unmatched.join(", ")}
        </Alert>
      )}
      {warnings.length > 0 && (
        <Alert tone="warning" title="Left out">
          {warnings.map((warning, index) => (
            <p key={index}>{warning}</p>
          ))}
        </Alert>
      )}
      {[...Map.groupBy(entries, ({ group }) => group)].map(([group, groupEntries]) => (
        <div key={group} className="rounded-xl border bg-card p-4 wrap-anywhere">
          <Fieldset legend={group}>
            {groupEntries.map(({ id, label, detail }) => (
              <Checkbox
                key={id}
                checked={!rejectedIds.includes(id)}
                onChange={({ target }) =>
                  setRejectedIds(
                    target.checked ? rejectedIds.filter((each) => each !== id) : [...rejectedIds, id],
                  )
                }
              >
                <span>
                  {label} <span className="text-muted-foreground">{detail}</span>
                </span>
              </Checkbox>
            ))}
          </Fieldset>
        </div>
      ))}
      {entries.length > 0 ? (
        <div className="flex flex-wrap gap-2">
          <Button
            busy={accept.isPending}
            disabled={isBusy || !selectedEntries.length}
            onClick={() => accept.mutate()}
          >
            Accept {selectedEntries.length} of {entries.length}
          </Button>
          <Button
            variant="outline"
            onClick={() => setRejectedIds(selectedEntries.length ? entries.map(({ id }) => id) : [])}
          >
            {selectedEntries.length ? "Select none" : "Select all"}
          </Button>
        </div>
      ) : (
        !isBusy && <p className="text-muted-foreground">There is nothing to add.</p>
      )}
    </>
  );
}
