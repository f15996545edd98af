import { skipToken, useQuery, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";

import { runQuery, type Schemas } from "@/lib/api/client";

/** The result of the user's edit of `original`. `edited` is unset while there is no edit. */
export function useEditedQuery(original: Schemas["Query"]) {
  const client = useQueryClient();
  const [sql, setSql] = useState<string>();
  const getKey = (sql?: string) => ["edited-query", original.source, sql] as const;
  const { data, error } = useQuery({
    queryKey: getKey(sql),
    queryFn: sql === undefined ? skipToken : () => runQuery(original.source, sql),
    staleTime: Infinity,
  });
  function setEdited(result: Schemas["Query"] | null) {
    const edited = result?.sql === original.sql ? null : result;
    if (edited) client.setQueryData(getKey(edited.sql), edited);
    setSql(edited?.sql);
  }
  return { edited: data, error, setEdited };
}
