"use client";

import { UserPlus } from "lucide-react";
import Link from "next/link";

import { Page } from "@/components/page";
import { PageTabs } from "@/components/page-tabs";
import { Button } from "@/components/ui/button";
import { useMe } from "@/lib/session";

import { AddressBook } from "./address-book";
import { Digests } from "./digests";
import { Doctor } from "./doctor";
import { Mail } from "./mail";
import { Memories } from "./memories";
import { Models } from "./models";
import { SingleSignOn } from "./sso";
import { WebSearch } from "./web-search";
import { Webhooks } from "./webhooks";
import { WritableSources } from "./writable-sources";

export function Settings() {
  const { is_admin, team } = useMe();
  return (
    <Page
      title="Settings"
      description="A change takes effect as soon as it is saved."
      actions={
        !team && (
          <Button variant="outline" asChild>
            <Link href="/people/" prefetch={false}>
              <UserPlus /> Invite colleagues
            </Link>
          </Button>
        )
      }
    >
      <PageTabs
        tabs={[
          { name: "models", label: "Models", content: <Models />, adminOnly: true },
          { name: "memories", label: "Memories", content: <Memories /> },
          {
            name: "web",
            label: is_admin ? "Web and news" : "News digests",
            content: (
              <>
                {is_admin && <WebSearch />}
                <Digests />
              </>
            ),
          },
          {
            name: "mail",
            label: "Mail and webhooks",
            adminOnly: true,
            content: (
              <>
                <Mail />
                <Webhooks />
              </>
            ),
          },
          { name: "contacts", label: "Address book", content: <AddressBook />, adminOnly: true },
          { name: "writes", label: "Writable sources", content: <WritableSources />, adminOnly: true },
          { name: "sso", label: "Single sign-on", content: <SingleSignOn />, adminOnly: true },
          { name: "doctor", label: "Doctor", content: <Doctor />, adminOnly: true },
        ]}
      />
    </Page>
  );
}
