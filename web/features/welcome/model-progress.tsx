import { useQuery } from "@tanstack/react-query";
import Link from "next/link";

import { Alert } from "@/components/ui/alert";
import { Card } from "@/components/ui/card";
import { Progress } from "@/components/ui/progress";
import { AdminContacts } from "@/features/sharing/admin-contacts";
import { modelsQuery } from "@/lib/api/queries";
import { formatBytes } from "@/lib/format";
import { useMe } from "@/lib/session";

const ROLE_LABELS = { chat: "the language model", embedding: "the search model" };

/** Renders nothing once the models are ready. Set `poll` when a model may be about to load. */
export function ModelProgress({ poll }: { poll?: boolean }) {
  const { is_admin } = useMe();
  const models = useQuery({ ...modelsQuery, ...(poll && { refetchInterval: 2000 }) }).data ?? [];
  return models.map(({ role, state, progress, error }, index) => {
    if (state === "failed" && !poll) {
      return (
        <Alert key={index} tone="danger" title={`Could not start ${ROLE_LABELS[role]}`}>
          {error}{" "}
          {is_admin ? (
            <Link href="/settings/" className="underline">
              Open the settings
            </Link>
          ) : (
            <>
              Tell <AdminContacts />.
            </>
          )}
        </Alert>
      );
    }
    if (state !== "preparing") return null;
    const label = `Getting ${ROLE_LABELS[role]} ready`;
    return (
      <Card key={index} className="grid gap-2 text-sm">
        <p className="font-medium">{label}</p>
        <Progress label={label} value={progress?.total ? progress.done / progress.total : undefined} />
        <p className="flex flex-wrap justify-between gap-x-4 text-[13px] text-muted-foreground wrap-anywhere">
          <span>{progress?.step}</span>
          {progress?.total && (
            <span className="tabular-nums">
              {formatBytes(progress.done)} of {formatBytes(progress.total)}
            </span>
          )}
        </p>
      </Card>
    );
  });
}
