import type { ReactNode } from "react";

import { CopyableText } from "@/components/copy";
import { Form } from "@/components/form";
import { EmailInput, Field, Input } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";

import { AuthLayout } from "./auth-layout";
import { SsoButton } from "./sso";

type Props = {
  session?: Schemas["Session"];
  onSignedIn: (session: Schemas["Session"]) => void;
  children: ReactNode;
};

const signIn = (getField: FieldGetter) =>
  unwrap(api.POST("/api/v1/session", { body: { email: getField("email"), password: getField("password") } }));

export function SignIn({ session, onSignedIn, children }: Props) {
  const localSignIn = <LocalSignIn session={session} onSignedIn={onSignedIn} />;
  return (
    <AuthLayout title="Sign in to InsightFlow">
      {children}
      {session?.sso ? (
        <>
          <SsoButton />
          <details>
            <summary className="w-fit text-muted-foreground">
              {session.sso_required ? "Sign in as the owner" : "Sign in another way"}
            </summary>
            <div className="mt-4 flex flex-col gap-4">{localSignIn}</div>
          </details>
        </>
      ) : (
        localSignIn
      )}
    </AuthLayout>
  );
}

/** Offers a password if any user has one. A single-user installation needs none. */
function LocalSignIn({ session, onSignedIn }: Omit<Props, "children">) {
  return session?.passwords ? (
    <>
      <Form submitLabel="Sign in" onSubmit={signIn} onSuccess={onSignedIn}>
        <Field label="Email address">
          <EmailInput autoComplete="username" autoFocus />
        </Field>
        <Field label="Password">
          <Input name="password" type="password" autoComplete="current-password" required />
        </Field>
      </Form>
      <details className="text-muted-foreground">
        <summary className="w-fit">No password, or forgotten it?</summary>
        <div className="mt-3 grid gap-3 leading-6">
          <p>Ask an admin for a link that lets you choose one.</p>
          <p>If you installed InsightFlow, run this on its machine:</p>
          <CopyableText subject="the command" text="insightflow open" />
        </div>
      </details>
    </>
  ) : (
    <>
      <p className="leading-6 text-muted-foreground">
        You sign in with a link that works once. To get a new one, run this on the machine where InsightFlow
        is installed, or ask the person who looks after it.
      </p>
      <CopyableText subject="the command" text="insightflow open" />
      <p className="text-[13px] text-muted-foreground">
        For the demo, add <code>--demo</code>.
      </p>
    </>
  );
}
