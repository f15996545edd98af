"use client";

import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";

import { ErrorAlert } from "@/components/states";
import { AcceptInvitation } from "@/features/account/invitation";
import { SignIn } from "@/features/account/sign-in";
import { SSO_CALLBACK_PATH, SsoCallback } from "@/features/account/sso";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { sessionQuery } from "@/lib/api/queries";
import { MeContext } from "@/lib/session";

/** Redeems a sign-in or invitation code in the URL hash, and renders `children` only when authenticated. */
export function AuthGuard({ children }: { children: ReactNode }) {
  const client = useQueryClient();
  const [isHashParsed, setHashParsed] = useState(false);
  const [invitation, setInvitation] = useState<string | null>(null);

  function startSession(session: Schemas["Session"]) {
    client.setQueryData(sessionQuery.queryKey, session);
    setInvitation(null);
  }
  const { mutate: redeemCode, error: redeemError } = useMutation({
    mutationFn: (code: string) => unwrap(api.POST("/api/v1/session", { body: { code } })),
    onSuccess: startSession,
    onSettled: () => setHashParsed(true),
    meta: { inline: true },
  });
  useEffect(() => {
    function parseHash() {
      const hashParams = new URLSearchParams(location.hash.slice(1));
      const [code, invite] = [hashParams.get("code"), hashParams.get("invite")];
      if (code || invite) history.replaceState(history.state, "", location.pathname + location.search);
      setInvitation(invite);
      if (code) redeemCode(code);
      else setHashParsed(true);
    }
    parseHash();
    addEventListener("hashchange", parseHash);
    return () => removeEventListener("hashchange", parseHash);
  }, [redeemCode]);

  const { data: session, error, refetch } = useQuery({ ...sessionQuery, enabled: isHashParsed });
  const hasUserChanged = useReloadOnUserChange(session?.user?.id);
  if (hasUserChanged || (!session && !error)) return null;
  if (location.pathname === SSO_CALLBACK_PATH) return <SsoCallback />;
  if (invitation)
    return (
      <AcceptInvitation code={invitation} onAccepted={startSession} onCancel={() => setInvitation(null)} />
    );
  if (session?.user) return <MeContext value={{ ...session.user, team: session.team }}>{children}</MeContext>;
  return (
    <SignIn session={session} onSignedIn={startSession}>
      {redeemError && <ErrorAlert error={redeemError} />}
      {error && <ErrorAlert error={error} retry={refetch} />}
    </SignIn>
  );
}

/** Reloads when another user signs in, in any tab, to discard the previous user's drafts and cached data. */
function useReloadOnUserChange(userId?: string) {
  const [initialUserId, setInitialUserId] = useState(userId);
  if (userId && !initialUserId) setInitialUserId(userId);
  const hasUserChanged = Boolean(userId && initialUserId && userId !== initialUserId);
  useEffect(() => {
    if (hasUserChanged) location.replace("/");
  }, [hasUserChanged]);
  return hasUserChanged;
}
