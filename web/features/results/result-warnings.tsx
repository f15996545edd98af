import { Alert } from "@/components/ui/alert";
import type { Schemas } from "@/lib/api/client";

/** Renders the query's warnings, except those that `answerText` already contains. */
export function ResultWarnings({ query, answerText }: { query: Schemas["Query"]; answerText?: string }) {
  const warnings = query.warnings?.filter((warning) => !answerText?.includes(warning));
  if (!warnings?.length) return null;
  return (
    <Alert tone="warning">
      {warnings.map((warning) => (
        <p key={warning}>{warning}</p>
      ))}
    </Alert>
  );
}
