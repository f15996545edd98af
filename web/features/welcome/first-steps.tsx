import { useMutation, useQueryClient } from "@tanstack/react-query";
import { Database, FlaskConical, type LucideIcon } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";

import { DropZone } from "@/components/drop-zone";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { useUpload } from "@/features/documents/uploader";
import { api } from "@/lib/api/client";
import { useMe } from "@/lib/session";

export function FirstSteps() {
  const client = useQueryClient();
  const upload = useUpload();
  const sample = useMutation({
    mutationFn: () => api.PUT("/api/v1/sample"),
    onSettled: () => client.invalidateQueries(),
  });
  const dropZone = (
    <DropZone
      className="sm:col-span-2"
      onFiles={(files) => upload(files.map((file) => ({ ...file, collection: "" })))}
    />
  );
  if (!useMe().is_admin) return dropZone;
  return (
    <div className="grid gap-3 sm:grid-cols-2">
      <Step
        icon={Database}
        title="Connect a database"
        text="PostgreSQL, MySQL, ClickHouse, Trino, SQLite or DuckDB. Questions only ever read from it."
      >
        <Button variant="outline" asChild>
          <Link href="/databases/?connect=1">Connect a database</Link>
        </Button>
      </Step>
      <Step
        icon={FlaskConical}
        title="Look around first"
        text="A fictional company, with its records and documents. One click removes it."
      >
        <Button busy={sample.isPending} onClick={() => sample.mutate()}>
          Try the sample company
        </Button>
      </Step>
      {dropZone}
    </div>
  );
}

function Step({
  icon: Icon,
  title,
  text,
  children,
}: {
  icon: LucideIcon;
  title: string;
  text: string;
  children: ReactNode;
}) {
  return (
    <Card className="flex flex-col items-start gap-1">
      <Icon className="mb-1 size-5 text-primary" />
      <h2 className="font-medium">{title}</h2>
      <p className="mb-2 flex-1 text-[13px] text-muted-foreground">{text}</p>
      {children}
    </Card>
  );
}
