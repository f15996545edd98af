"use client";

import { Page } from "@/components/page";
import { PageTabs } from "@/components/page-tabs";

import { CallLog } from "./call-log";
import { Evaluations } from "./evaluations";
import { Overview } from "./overview";
import { PeriodSelect } from "./period";

export function Dashboard() {
  return (
    <Page
      title="Dashboard"
      description="How well and how fast questions are answered."
      actions={<PeriodSelect />}
    >
      <PageTabs
        tabs={[
          { name: "overview", label: "Overview", content: <Overview /> },
          { name: "calls", label: "Model calls", content: <CallLog /> },
          { name: "evaluations", label: "Evaluations", content: <Evaluations /> },
        ]}
      />
    </Page>
  );
}
