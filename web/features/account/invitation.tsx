import { useQuery } from "@tanstack/react-query";

import { Form } from "@/components/form";
import { QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { api, type Schemas, unwrap } from "@/lib/api/client";

import { AuthLayout } from "./auth-layout";
import { NewPasswordField } from "./new-password";

type Props = { code: string; onAccepted: (session: Schemas["Session"]) => void; onCancel: () => void };

/** Handles invitation and password-reset links. `code` is consumed only when the password is saved. */
export function AcceptInvitation({ code, onAccepted, onCancel }: Props) {
  const invitationQuery = useQuery({
    queryKey: ["invitation", code],
    queryFn: () => unwrap(api.POST("/api/v1/session/invitation", { body: { code } })),
    gcTime: 0,
  });
  const acceptInvitation = (password: string) =>
    unwrap(api.POST("/api/v1/session/password", { body: { code, password } }));
  return (
    <AuthLayout title="Choose your password">
      <QueryBoundary query={invitationQuery}>
        {({ name, email }) => (
          <Form
            submitLabel="Save and sign in"
            onSubmit={(getField) => acceptInvitation(getField("password"))}
            onSuccess={onAccepted}
          >
            <p className="leading-6 text-muted-foreground wrap-anywhere">
              Hello, {name}. You will sign in to InsightFlow as{" "}
              <strong className="font-medium text-foreground">{email}</strong>.
            </p>
            <NewPasswordField email={email ?? ""} autoFocus />
          </Form>
        )}
      </QueryBoundary>
      <Button variant="ghost" onClick={onCancel}>
        {invitationQuery.error ? "Go to InsightFlow" : "Not now"}
      </Button>
    </AuthLayout>
  );
}
