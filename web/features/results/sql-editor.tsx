import { Play } from "lucide-react";
import { useState } from "react";

import { ErrorAlert } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Textarea } from "@/components/ui/input";
import { runQuery, type Schemas } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

type Props = { query: Schemas["Query"]; onResult: (query: Schemas["Query"]) => void };

export function SqlEditor({ query, onResult }: Props) {
  const [sql, setSql] = useState(query.sql);
  const run = useApiMutation(() => runQuery(query.source, sql).then(onResult), { inline: true });
  return (
    <div className="grid gap-3 p-3">
      <Textarea
        aria-label="SQL"
        spellCheck={false}
        autoCapitalize="off"
        className="max-h-80 font-mono md:text-[13px]"
        value={sql}
        onChange={(event) => setSql(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run.mutate()}
      />
      {run.error && <ErrorAlert error={run.error} />}
      <div className="flex items-center justify-between gap-3">
        <p className="text-xs text-muted-foreground">
          Only queries that read are run. Nothing here can change your data.
        </p>
        <Button
          size="sm"
          title="Ctrl+Enter"
          busy={run.isPending}
          disabled={!sql.trim()}
          onClick={() => run.mutate()}
        >
          <Play /> Run
        </Button>
      </div>
    </div>
  );
}
