"use client";

import type { ReactNode } from "react";

import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";
import { useMe } from "@/lib/session";
import { useSearchParam } from "@/lib/use-search-param";

type Tab = { name: string; label: string; content: ReactNode; adminOnly?: boolean };

/** Page-level tabs. The active tab is stored in the `tab` search parameter. */
export function PageTabs({ tabs: allTabs }: { tabs: Tab[] }) {
  const { is_admin } = useMe();
  const tabs = allTabs.filter(({ adminOnly }) => is_admin || !adminOnly);
  const [requestedTab, setTab] = useSearchParam("tab");
  const activeTab = tabs.find(({ name }) => name === requestedTab) ?? tabs[0];
  return (
    <Tabs
      value={activeTab?.name}
      onValueChange={setTab}
      activationMode="manual"
      className="flex flex-col gap-5"
    >
      <TabsList className="flex-wrap">
        {tabs.map(({ name, label }) => (
          <TabsTrigger key={name} value={name}>
            {label}
          </TabsTrigger>
        ))}
      </TabsList>
      {tabs.map(({ name, content }) => (
        <TabsContent key={name} value={name} className="flex flex-col gap-6 rounded-xl empty:hidden">
          {content}
        </TabsContent>
      ))}
    </Tabs>
  );
}
