import { useQuery } from "@tanstack/react-query";
import { ArrowLeft } from "lucide-react";
import Link from "next/link";

import { Page } from "@/components/page";
import { PageTabs } from "@/components/page-tabs";
import { QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { SourceAccess } from "@/features/restrictions/source-access";
import { formatCount } from "@/lib/format";
import { useMe } from "@/lib/session";

import { SourceDetails } from "./about";
import { Joins } from "./joins";
import { Metrics } from "./metrics";
import { Proposals } from "./proposals";
import { catalogQuery, type Source, SOURCE_KIND_LABELS, teachingQuery } from "./queries";
import { SchemaBrowser } from "./schema-browser";
import { SchemaChanges } from "./schema-changes";
import { ShareSourceButton } from "./share-source";
import { Terms } from "./terms";
import { VerifiedQueries } from "./verified-queries";

export function SourcePage({ source }: { source: Source }) {
  return (
    <Page
      title={source.name}
      description={`${SOURCE_KIND_LABELS[source.kind]} · ${formatCount(source.tables, "table")}${source.can_manage ? ". What you teach here applies from the next question." : ""}`}
      actions={
        <>
          {source.can_manage && <ShareSourceButton source={source} />}
          <Button size="sm" variant="outline" asChild>
            <Link href="/databases/" prefetch={false}>
              <ArrowLeft /> All databases
            </Link>
          </Button>
        </>
      }
    >
      {source.can_manage && <SchemaChanges source={source} />}
      {source.can_manage ? <TeachingTabs source={source} /> : <SchemaBrowser source={source} />}
    </Page>
  );
}

function AccessTab({ source }: { source: Source }) {
  return (
    <QueryBoundary query={useQuery(catalogQuery(source))}>
      {({ tables }) => <SourceAccess source={source.name} tables={tables.filter(({ hidden }) => !hidden)} />}
    </QueryBoundary>
  );
}

function TeachingTabs({ source }: { source: Source }) {
  const accessTabs = useMe().team
    ? [{ name: "access", label: "Access", content: <AccessTab source={source} /> }]
    : [];
  return (
    <QueryBoundary query={useQuery(teachingQuery(source.name))}>
      {(teaching) => {
        const teachingProps = { source, teaching };
        return (
          <PageTabs
            tabs={[
              { name: "tables", label: "Tables", content: <SchemaBrowser {...teachingProps} /> },
              { name: "terms", label: "Terms", content: <Terms {...teachingProps} /> },
              { name: "metrics", label: "Metrics", content: <Metrics {...teachingProps} /> },
              { name: "joins", label: "Joins", content: <Joins {...teachingProps} /> },
              {
                name: "verified",
                label: "Verified queries",
                content: <VerifiedQueries {...teachingProps} />,
              },
              { name: "proposals", label: "Draft and import", content: <Proposals source={source} /> },
              ...accessTabs,
              { name: "about", label: "About", content: <SourceDetails {...teachingProps} /> },
            ]}
          />
        );
      }}
    </QueryBoundary>
  );
}
