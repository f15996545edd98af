import type { Schemas } from "@/lib/api/client";

export type Connector = Schemas["Connector"];

type KindLabels = {
  label: string;
  exampleUrl: string;
  scope: { label: string; hint: string; required?: boolean };
  username: { label: string; hint: string };
  secretLabel: string;
};

export const CONNECTOR_KINDS: Record<Connector["kind"], KindLabels> = {
  confluence: {
    label: "Confluence",
    exampleUrl: "https://example.atlassian.net/wiki",
    scope: { label: "Space key", hint: "Pages with view restrictions are left out.", required: true },
    username: { label: "Email address", hint: "Leave it empty for a Data Center personal access token." },
    secretLabel: "API token",
  },
  mediawiki: {
    label: "MediaWiki",
    exampleUrl: "https://wiki.example.com/w/api.php",
    scope: { label: "Namespaces", hint: "Numbers, such as 0,12. Leave it empty for the main namespace." },
    username: { label: "Bot username", hint: "From Special:BotPasswords. Leave it empty for a public wiki." },
    secretLabel: "Bot password",
  },
  s3: {
    label: "S3",
    exampleUrl: "https://s3.eu-west-1.amazonaws.com",
    scope: { label: "Bucket and prefix", hint: "Such as reports, or reports/finance.", required: true },
    username: { label: "Access key ID", hint: "Leave it empty for a public bucket." },
    secretLabel: "Secret access key",
  },
  webdav: {
    label: "WebDAV",
    exampleUrl: "https://cloud.example.com/remote.php/dav/files/sync",
    scope: { label: "Subdirectory", hint: "Leave it empty to sync everything under the URL." },
    username: { label: "Username", hint: "Leave it empty if the server needs none." },
    secretLabel: "Password",
  },
};
