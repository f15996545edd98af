import { keepPreviousData, useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { Database, FileText, FlaskConical } from "lucide-react";
import Link from "next/link";

import { ErrorAlert } from "@/components/states";
import { Button } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { Progress } from "@/components/ui/progress";
import { UploadStatus } from "@/features/documents/uploader";
import { AdminContacts } from "@/features/sharing/admin-contacts";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { documentsQuery, isAwaitingParse, sampleQuery, sourcesQuery } from "@/lib/api/queries";
import { formatCount } from "@/lib/format";
import { useMe } from "@/lib/session";

import { FirstSteps } from "./first-steps";
import { ModelProgress } from "./model-progress";

const SUGGESTION_COUNT = 10;

type Props = { hasAttachments: boolean; disabled: boolean; onAsk: (question: Schemas["Question"]) => void };

/** The empty chat: onboarding steps while there is no source, otherwise suggested questions. */
export function Welcome({ hasAttachments, ...suggestionProps }: Props) {
  const { is_admin } = useMe();
  const sources = useQuery(sourcesQuery());
  const documents = useQuery(documentsQuery());
  const failed = [sources, documents].find((list) => list.error);
  if (failed?.error)
    return (
      <div className="py-8">
        <ErrorAlert error={failed.error} retry={failed.refetch} />
      </div>
    );
  if (!sources.data || !documents.data) return null;

  const documentCount = documents.data.length;
  const pendingCount = documents.data.filter(isAwaitingParse).length;
  const failedCount = documents.data.filter(({ status }) => status === "failed").length;
  const isFirstRun = !hasAttachments && !sources.data.length && documentCount === failedCount;
  return (
    <div className="flex min-h-[100cqh] flex-col justify-center gap-4 py-6">
      <div className="mb-2">
        <h1 className="text-2xl font-semibold tracking-tight md:text-3xl">
          {isFirstRun ? "Welcome to InsightFlow" : "What would you like to know?"}
        </h1>
        <p className="mt-2 text-[15px] text-muted-foreground">
          {!isFirstRun ? (
            "Ask in plain English. You will see the query or the passage behind the answer."
          ) : is_admin ? (
            "It answers from your own databases and documents. Give it something to read."
          ) : (
            <>
              Nothing has been shared with you yet. Ask <AdminContacts /> for the databases and documents that
              you need. Meanwhile, you can ask about files of your own. They stay private until you share
              them.
            </>
          )}
        </p>
      </div>
      <ModelProgress />
      <UploadStatus />
      {pendingCount > 0 && (
        <div className="grid gap-2 text-muted-foreground">
          Reading {formatCount(pendingCount, "document")}…
          <Progress label="Reading documents" value={1 - pendingCount / documentCount} />
        </div>
      )}
      {failedCount > 0 && (
        <Link href="/documents/" className="text-warning underline">
          {formatCount(failedCount, "document")} could not be read. See why
        </Link>
      )}
      {isFirstRun ? (
        <FirstSteps />
      ) : (
        !hasAttachments && (
          <Suggestions readyCount={sources.data.length + documentCount - pendingCount} {...suggestionProps} />
        )
      )}
      {is_admin && <SampleNote />}
      {!is_admin && !isFirstRun && (
        <p className="text-[13px] text-muted-foreground">
          Answers draw on your own files and what is shared with you. For more, ask <AdminContacts />.
        </p>
      )}
    </div>
  );
}

/**
 * `readyCount` is the number of usable sources. It is in the query key, so suggestions refresh as documents
 * are parsed.
 */
function Suggestions({
  readyCount,
  disabled,
  onAsk,
}: Omit<Props, "hasAttachments"> & { readyCount: number }) {
  const suggestions = useQuery({
    queryKey: ["suggestions", readyCount],
    queryFn: () => unwrap(api.GET("/api/v1/suggestions", { params: { query: { limit: SUGGESTION_COUNT } } })),
    placeholderData: keepPreviousData,
  });
  if (suggestions.error) return <ErrorAlert error={suggestions.error} retry={suggestions.refetch} />;
  return (
    <ul aria-label="Questions to try" className="grid grid-cols-1 gap-2 sm:grid-cols-2">
      {suggestions.data?.map(({ question, kind, source, other_sources }) => {
        const sources = [source, ...other_sources];
        const Icon = kind === "database" ? Database : FileText;
        return (
          <li key={`${source} ${question}`}>
            <button
              type="button"
              disabled={disabled}
              onClick={() => onAsk({ message: question, mode: "auto", sources, effort: "auto" })}
              className="grid size-full grid-cols-1 content-between gap-1.5 rounded-xl border bg-card px-3.5 py-3 text-left shadow-xs wrap-anywhere hover:bg-muted"
            >
              {question}
              <span className="flex items-center gap-1.5 text-xs text-muted-foreground">
                <Icon className="size-3.5 shrink-0" /> <span className="truncate">{sources.join(", ")}</span>
              </span>
            </button>
          </li>
        );
      })}
    </ul>
  );
}

function SampleNote() {
  const client = useQueryClient();
  const sample = useQuery(sampleQuery).data;
  const remove = useMutation({
    mutationFn: () => api.DELETE("/api/v1/sample"),
    onSuccess: () => client.invalidateQueries(),
  });
  if (!sample?.added) return null;
  return (
    <div className="flex items-center gap-2 text-[13px] text-muted-foreground">
      <FlaskConical className="size-4 shrink-0 text-warning" />
      <p className="flex-1">
        {sample.company} is a fictional sample.
        {sample.set_aside &&
          " Now that you have data of your own, it answers only when you pick it as a source."}
      </p>
      <ConfirmDialog
        title="Remove the sample?"
        description="Its database, its documents, what it was taught and everyone's pins on it will be deleted. Conversations and your own data stay."
        confirmLabel="Remove"
        onConfirm={() => remove.mutate()}
      >
        <Button variant="ghost" size="sm" busy={remove.isPending}>
          Remove the sample
        </Button>
      </ConfirmDialog>
    </div>
  );
}
