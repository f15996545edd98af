"use client";

import { Page } from "@/components/page";
import { PageTabs } from "@/components/page-tabs";

import { Connectors } from "./connectors";
import { Library } from "./library";
import { PassageSearch } from "./passage-search";
import { Watches } from "./watches";

export function Documents() {
  return (
    <Page title="Documents" description="The files that answers are drawn from and quote.">
      <PageTabs
        tabs={[
          { name: "files", label: "Files", content: <Library /> },
          { name: "search", label: "Search", content: <PassageSearch /> },
          { name: "watched", label: "Watched folders", content: <Watches />, adminOnly: true },
          { name: "connectors", label: "Wikis and drives", content: <Connectors />, adminOnly: true },
        ]}
      />
    </Page>
  );
}
