"use client";

import { Page } from "@/components/page";
import { PageTabs } from "@/components/page-tabs";
import { Section } from "@/components/section";
import { useMe } from "@/lib/session";

import { McpSection } from "./mcp";
import { Profile } from "./profile";
import { SignIns } from "./sign-ins";
import { OwnTokens } from "./tokens";

export function Account() {
  const { team } = useMe();
  return (
    <Page title="Account" description={team && "Your conversations and memories are yours alone."}>
      <PageTabs
        tabs={[
          { name: "profile", label: "Profile", content: <Profile /> },
          {
            name: "sign-ins",
            label: "Sign-ins",
            content: (
              <Section title="Where you are signed in" description="Sign out any that you do not recognise.">
                <SignIns />
              </Section>
            ),
          },
          {
            name: "tokens",
            label: "Tokens and MCP",
            content: (
              <>
                <OwnTokens />
                <McpSection />
              </>
            ),
          },
        ]}
      />
    </Page>
  );
}
