"use client";

import { Page } from "@/components/page";
import { PageTabs } from "@/components/page-tabs";
import { useMe } from "@/lib/session";

import { ActionRules } from "./action-rules";
import { DataAccess } from "./data-access";
import { Groups } from "./groups";
import { PersonList } from "./person-list";

export function People() {
  const sharing = [
    { name: "data", label: "Access to data", content: <DataAccess /> },
    { name: "actions", label: "Actions", content: <ActionRules /> },
  ];
  const { team } = useMe();
  return (
    <Page title="People" description="Who can sign in, and what they can use. A change takes effect at once.">
      <PageTabs
        tabs={[
          { name: "people", label: "People", content: <PersonList /> },
          { name: "groups", label: "Groups", content: <Groups /> },
          ...(team ? sharing : []),
        ]}
      />
    </Page>
  );
}
