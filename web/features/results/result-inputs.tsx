import { Database, FileText } from "lucide-react";

import { Code } from "@/components/code";
import type { Schemas } from "@/lib/api/client";
import { formatCount } from "@/lib/format";

/** The queries and document tables that a cross-source query joined. */
export function ResultInputs({ inputs }: { inputs: Schemas["QueryInput"][] }) {
  if (!inputs.length) return null;
  return (
    <ul aria-label="Combined from" className="my-1 grid gap-1.5">
      {inputs.map((input, index) => {
        const Icon = input.document_id ? FileText : Database;
        return (
          <li key={index} className="grid min-w-0 gap-1 rounded-lg border px-2.5 py-2">
            <p className="flex items-center gap-1.5 text-xs font-medium wrap-anywhere">
              <Icon className="size-3.5 shrink-0 text-muted-foreground" />
              {input.name} · {formatCount(input.row_count, "row")}
            </p>
            <p className="text-muted-foreground wrap-anywhere">{input.reading}</p>
            {input.sql && (
              <details>
                <summary className="w-fit cursor-pointer pb-1 text-xs text-muted-foreground">
                  SQL on {input.name}
                </summary>
                <Code>{input.sql}</Code>
              </details>
            )}
          </li>
        );
      })}
    </ul>
  );
}
