import { useQuery } from "@tanstack/react-query";
import { toast } from "sonner";

import { FormDialog } from "@/components/form";
import { Row, Rows } from "@/components/rows";
import { Button } from "@/components/ui/button";
import { Field, Input } from "@/components/ui/input";
import { groupsQuery, ROLE_DESCRIPTIONS, updateUser, USER_SCOPES } from "@/features/users/queries";
import { NameAndEmailFields } from "@/features/users/user-fields";
import { api } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";
import { humanizeName } from "@/lib/format";
import { type Me, useMe } from "@/lib/session";

import { NewPasswordField } from "./new-password";

export function Profile() {
  const me = useMe();
  const groups = useQuery(groupsQuery).data?.filter(({ members }) => members.some(({ id }) => id === me.id));
  return (
    <Rows>
      <Row title={me.name} detail={me.email ?? "No email address. You need one only to have a password."}>
        {me.is_admin && (
          <FormDialog
            title="Your name and address"
            description="Colleagues see them when they need to ask an admin."
            onSubmit={(getField) => updateUser(me.id, { name: getField("name"), email: getField("email") })}
            invalidates={USER_SCOPES}
            trigger={
              <Button variant="outline" size="sm" aria-label="Edit your name and address">
                Edit
              </Button>
            }
          >
            <NameAndEmailFields person={me} />
          </FormDialog>
        )}
      </Row>
      <PasswordRow {...me} />
      {me.team && <Row title={`Role: ${humanizeName(me.role)}`} detail={ROLE_DESCRIPTIONS[me.role]} />}
      {groups && groups.length > 0 && (
        <Row title="Groups" detail={groups.map(({ name }) => name).join(", ")} />
      )}
    </Rows>
  );
}

async function changePassword(getField: FieldGetter) {
  const body = { current: getField("current"), password: getField("password") };
  await api.PUT("/api/v1/account/password", { body });
  toast.success("Your password is saved.");
}

function PasswordRow({ email, has_password, uses_sso }: Me) {
  if (uses_sso && !has_password) return <Row title="Password" detail="None. You use single sign-on." />;
  const action = has_password ? "Change password" : "Set a password";
  return (
    <Row
      title="Password"
      detail={has_password ? "You sign in with it and your address." : "None. You sign in with a link."}
    >
      {email && (
        <FormDialog
          title={action}
          description="Your other browsers will be signed out. Your tokens will go on working."
          onSubmit={changePassword}
          invalidates={["session", "sign-ins"]}
          trigger={
            <Button variant="outline" size="sm">
              {action}
            </Button>
          }
        >
          {has_password && (
            <Field label="Current password">
              <Input name="current" type="password" autoComplete="current-password" required />
            </Field>
          )}
          <NewPasswordField email={email} />
        </FormDialog>
      )}
    </Row>
  );
}
