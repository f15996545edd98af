"use client";

import { Page } from "@/components/page";
import { PageTabs } from "@/components/page-tabs";

import { AuditLog } from "./audit-log";
import { History } from "./history";
import { Inbox } from "./inbox";
import { Outbox } from "./outbox";

export function Approvals() {
  return (
    <Page title="Approvals" description="Nothing is sent, saved or changed until a person approves it.">
      <PageTabs
        tabs={[
          { name: "inbox", label: "Inbox", content: <Inbox /> },
          { name: "history", label: "History", content: <History /> },
          { name: "outbox", label: "Outbox", content: <Outbox /> },
          { name: "audit", label: "Audit log", content: <AuditLog />, adminOnly: true },
        ]}
      />
    </Page>
  );
}
