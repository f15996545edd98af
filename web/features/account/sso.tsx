import { useMutation, useQuery } from "@tanstack/react-query";

import { ErrorAlert } from "@/components/states";
import { Button } from "@/components/ui/button";
import { api, unwrap } from "@/lib/api/client";

import { AuthLayout } from "./auth-layout";

export const SSO_CALLBACK_PATH = "/sso/";
const RETURN_URL_KEY = "sso-return-url";

const getReturnUrl = () => sessionStorage.getItem(RETURN_URL_KEY) ?? "/";

async function startSignIn() {
  const { url } = await unwrap(api.POST("/api/v1/session/sso"));
  sessionStorage.setItem(RETURN_URL_KEY, location.href);
  location.assign(url);
}

async function completeSignIn() {
  const params = new URLSearchParams(location.search);
  const body = {
    state: params.get("state") ?? "",
    code: params.get("code"),
    error: params.get("error"),
    error_description: params.get("error_description"),
  };
  const session = await unwrap(api.POST("/api/v1/session/sso/callback", { body }));
  location.replace(getReturnUrl());
  return session;
}

export function SsoButton() {
  const start = useMutation({ mutationFn: startSignIn, meta: { inline: true } });
  return (
    <>
      <Button busy={start.isPending} onClick={() => start.mutate()}>
        Continue with single sign-on
      </Button>
      {start.error && <ErrorAlert error={start.error} />}
    </>
  );
}

export function SsoCallback() {
  // A code works once, so the request must never be repeated.
  const { error } = useQuery({
    queryKey: ["sso-callback"],
    queryFn: completeSignIn,
    enabled: (query) => query.state.status === "pending",
    retry: false,
  });
  if (!error) return null;
  return (
    <AuthLayout title="Single sign-on failed">
      <ErrorAlert error={error} />
      <Button variant="outline" onClick={() => location.replace(getReturnUrl())}>
        Back to sign-in
      </Button>
    </AuthLayout>
  );
}
