"use client";

import { useQuery } from "@tanstack/react-query";
import { Database, Plus, Sheet } from "lucide-react";
import Link from "next/link";

import { Page } from "@/components/page";
import { SampleBadge } from "@/components/sample-badge";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { AdminContacts } from "@/features/sharing/admin-contacts";
import { UserName } from "@/features/users/user-name";
import { sourcesQuery } from "@/lib/api/queries";
import { formatCount } from "@/lib/format";
import { useMe } from "@/lib/session";
import { useSearchParam } from "@/lib/use-search-param";

import { ConnectDialog } from "./connect-dialog";
import { getSourceUrl, type Source, SOURCE_KIND_LABELS } from "./queries";
import { ShareSourceButton } from "./share-source";
import { SourcePage } from "./source-page";

export function Databases() {
  const { is_admin } = useMe();
  const sources = useQuery(sourcesQuery());
  const [requestedName] = useSearchParam("source");
  const [connecting, setConnecting] = useSearchParam("connect");
  const source = sources.data?.find(({ name }) => name === requestedName);
  if (source) return <SourcePage key={source.name} source={source} />;
  return (
    <Page
      title="Databases"
      description="The databases and spreadsheets that questions can read."
      actions={
        <Button onClick={() => setConnecting("1")}>
          <Plus /> {is_admin ? "Connect" : "Upload a spreadsheet"}
        </Button>
      }
    >
      {requestedName && sources.isSuccess && !sources.isFetching && (
        <Alert tone="warning">There is no source named {requestedName}.</Alert>
      )}
      <QueryBoundary
        query={sources}
        empty={
          <EmptyState
            icon={Database}
            title={is_admin ? "Nothing is connected yet" : "No database is shared with you yet"}
            description={
              is_admin ? (
                "Connect PostgreSQL, MySQL, ClickHouse, Trino, SQLite or DuckDB, or upload a spreadsheet. Questions only ever read."
              ) : (
                <>
                  Ask <AdminContacts /> for the ones that you need.
                </>
              )
            }
          />
        }
      >
        {(sourceList) => (
          <div className="grid gap-4 sm:grid-cols-2 xl:grid-cols-3">
            {sourceList.map((listedSource) => (
              <SourceCard key={listedSource.name} source={listedSource} />
            ))}
          </div>
        )}
      </QueryBoundary>
      {connecting && <ConnectDialog onClose={() => setConnecting(null)} />}
    </Page>
  );
}

function SourceCard({ source }: { source: Source }) {
  const { name, kind, location, tables, writable, sample, keeper, can_manage } = source;
  const Icon = kind === "spreadsheet" ? Sheet : Database;
  return (
    <Card className="relative flex flex-col gap-3 hover:border-primary">
      <div className="flex items-center gap-3">
        <Icon className="size-10 shrink-0 rounded-xl bg-primary/10 p-2.5 text-primary" />
        <div className="min-w-0">
          <Link
            href={getSourceUrl(name)}
            prefetch={false}
            className="font-semibold wrap-anywhere after:absolute after:inset-0"
          >
            {name}
          </Link>
          <p className="text-[13px] text-muted-foreground">
            {SOURCE_KIND_LABELS[kind]} · {formatCount(tables, "table")}
            {keeper && !can_manage && (
              <>
                {" · shared by "}
                <UserName id={keeper} />
              </>
            )}
          </p>
        </div>
      </div>
      <p className="truncate font-mono text-xs text-muted-foreground empty:hidden">{location}</p>
      <div className="mt-auto flex flex-wrap items-center gap-1.5 [&>button]:relative [&>button]:ml-auto">
        <Badge tone={writable ? "warning" : "neutral"}>
          {writable ? "Writable with approval" : "Read-only"}
        </Badge>
        {source.pending_changes > 0 && (
          <Badge tone="warning">{formatCount(source.pending_changes, "schema change")} to decide</Badge>
        )}
        {sample && <SampleBadge />}
        {can_manage && <ShareSourceButton source={source} />}
      </div>
    </Card>
  );
}
