import { CopyableText } from "@/components/copy";
import { Section } from "@/components/section";

export function McpSection() {
  const url = `${location.origin}/api/v1/mcp`;
  const server = { type: "http", url, headers: { Authorization: "Bearer YOUR_TOKEN" } };
  return (
    <Section
      title="Connect another assistant"
      description="An app that speaks MCP can ask, search and query for you, and propose an action. It can never approve one. What it reads goes to that app."
    >
      <ol className="grid max-w-2xl list-decimal gap-3 pl-5">
        <li>
          Add a token above, with <code>read</code> and <code>ask</code>. Tick <code>propose</code> if it may
          propose actions.
        </li>
        <li className="space-y-2">
          <p>Give the app this address (streamable HTTP), with the token as its bearer token.</p>
          <CopyableText subject="the address" text={url} />
          <p>If it is set up with a JSON file, paste this in, and put your token in place of YOUR_TOKEN.</p>
          <CopyableText
            subject="the settings"
            text={JSON.stringify({ mcpServers: { insightflow: server } }, null, 2)}
          />
        </li>
      </ol>
    </Section>
  );
}
