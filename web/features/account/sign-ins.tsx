import { useQuery } from "@tanstack/react-query";
import { LogOut, MonitorSmartphone } from "lucide-react";

import { RelativeTime, RemoveButton, Row, Rows } from "@/components/rows";
import { QueryBoundary } from "@/components/states";
import { Badge } from "@/components/ui/badge";
import { api, unwrap } from "@/lib/api/client";

// Order matters: each browser's User-Agent also contains the tokens of those after it.
const BROWSERS = { Edg: "Edge", OPR: "Opera", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const SYSTEMS = { iPhone: "iPhone", Android: "Android", Windows: "Windows", Mac: "Mac", Linux: "Linux" };

function describeUserAgent(userAgent: string) {
  const [browser, system] = [BROWSERS, SYSTEMS].map(
    (names) => Object.entries(names).find(([token]) => userAgent.includes(token))?.[1],
  );
  return [browser ?? "A browser", system].filter(Boolean).join(" on ");
}

/** Lists the entries of the user with ID `person` (admins only), or of the current user by default. */
export function SignIns({ person }: { person?: string }) {
  const query = useQuery({
    queryKey: ["sign-ins", person],
    queryFn: () => unwrap(api.GET("/api/v1/sign-ins", { params: { query: { person } } })),
  });
  return (
    <QueryBoundary query={query} empty={<p className="text-muted-foreground">Not signed in anywhere.</p>}>
      {(signIns) => (
        <Rows>
          {signIns.map(({ id, browser, address, current, created_at, used_at }) => (
            <Row
              key={id}
              leading={<MonitorSmartphone className="text-muted-foreground" />}
              title={<span title={browser}>{describeUserAgent(browser)}</span>}
              detail={
                <>
                  Signed in <RelativeTime timestamp={created_at} /> from {address} · last used{" "}
                  <RelativeTime timestamp={used_at ?? created_at} />
                </>
              }
            >
              {current ? (
                <Badge tone="success">This browser</Badge>
              ) : (
                <RemoveButton
                  verb="Sign out"
                  icon={LogOut}
                  subject={describeUserAgent(browser)}
                  warning="Whoever is using it will have to sign in again."
                  onRemove={() =>
                    api.DELETE("/api/v1/sign-ins/{sign_in_id}", { params: { path: { sign_in_id: id } } })
                  }
                  invalidates={["sign-ins"]}
                />
              )}
            </Row>
          ))}
        </Rows>
      )}
    </QueryBoundary>
  );
}
