// Runs npm's oidc-provider on loopback. Arguments: install directory, port, redirect URI.
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [directory, port, redirectUri] = process.argv.slice(2);
const { default: Provider } = createRequire(`${directory}/`)("oidc-provider");

const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "insightflow", client_secret: "a secret+/=", redirect_uris: [redirectUri] }],
  claims: { email: ["email", "email_verified"], profile: ["name", "roles"] },
  pkce: { required: () => true },
  // The built-in pages load a font from the internet.
  features: { devInteractions: { enabled: false } },
  renderError: (context, error) => void (context.body = error),
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@sso.test`, email_verified: true, name: "Dana Ito", roles: ["lead"] }),
  }),
});
const handleRequest = provider.callback();

async function handleInteraction(request, response) {
  const choice = new URL(request.url, provider.issuer).searchParams.get("choice");
  if (!choice) {
    response.setHeader("Content-Type", "text/html");
    return response.end('<a href="?choice=dana">Allow</a> <a href="?choice=deny">Deny</a>');
  }
  if (choice === "deny") return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId: choice, clientId: "insightflow" });
  grant.addOIDCScope("openid email profile");
  const result = { login: { accountId: choice }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

createServer((request, response) =>
  (request.url.startsWith("/interaction/") ? handleInteraction : handleRequest)(request, response),
).listen(Number(port), "127.0.0.1", () => console.log("listening"));
