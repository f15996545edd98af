import { Section } from "@/components/section";
import { Card } from "@/components/ui/card";

import { SettingsForm } from "./settings-form";

const PROVIDERS = {
  off: "Off",
  searxng: "SearXNG, on your own server",
  tavily: "Tavily",
  ddgs: "Public search engines (ddgs)",
};

export function WebSearch() {
  return (
    <Section
      title="Web search"
      description="While it is on, search queries leave this machine. They hold nothing from your rows or documents unless the person who asks agrees."
    >
      <Card>
        <SettingsForm
          fields={(value) => ({
            web_search: { label: "Provider", choices: PROVIDERS },
            searxng_url: value("web_search") === "searxng" && {
              label: "SearXNG URL",
              hint: "Its search.formats must include json.",
              input: { required: true },
            },
            tavily_api_key: value("web_search") === "tavily" && {
              label: "Tavily key",
              hint: "Never shown again.",
            },
          })}
        />
      </Card>
    </Section>
  );
}
