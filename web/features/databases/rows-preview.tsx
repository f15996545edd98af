import { useQuery } from "@tanstack/react-query";
import { Rows3 } from "lucide-react";

import { QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Dialog, DialogContent, DialogTrigger } from "@/components/ui/dialog";
import { Result } from "@/features/results/result";
import { runQuery } from "@/lib/api/client";

import { quoteSqlName, type Source } from "./queries";

type Props = { source: Source; table: string };

export function RowsPreview(props: Props) {
  return (
    <Dialog>
      <DialogTrigger asChild>
        <Button variant="outline" size="sm">
          <Rows3 /> Preview rows
        </Button>
      </DialogTrigger>
      <DialogContent
        title={props.table}
        description="Without its hidden columns, and before any default filter."
        className="max-w-5xl"
      >
        <FirstRows {...props} />
      </DialogContent>
    </Dialog>
  );
}

function FirstRows({ source, table }: Props) {
  const query = useQuery({
    queryKey: ["rows", source.name, table],
    queryFn: () => runQuery(source.name, `SELECT * FROM ${quoteSqlName(source, table)} LIMIT 100`),
    gcTime: 0,
  });
  return (
    <QueryBoundary query={query}>
      {(rows) => <Result query={{ ...rows, chart: null }} title={table} />}
    </QueryBoundary>
  );
}
