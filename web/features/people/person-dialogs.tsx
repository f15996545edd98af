import { useQuery } from "@tanstack/react-query";
import { UserPlus } from "lucide-react";

import { CheckboxList, saveSelection } from "@/components/checkbox-list";
import { CopyableText } from "@/components/copy";
import { FormDialog } from "@/components/form";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Field, Textarea } from "@/components/ui/input";
import {
  buildUserParams,
  groupsQuery,
  type Person,
  type Role,
  setGroupMembership,
  updateUser,
  USER_SCOPES,
} from "@/features/users/queries";
import { NameAndEmailFields, RoleField } from "@/features/users/user-fields";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";
import { formatDateTime } from "@/lib/format";

import { formatAttributes, parseAttributeChanges } from "./attributes";

type Props = { person: Person; onClose: () => void };

const getUserFields = (getField: FieldGetter) => ({
  name: getField("name"),
  email: getField("email"),
  role: getField("role") as Role,
});

function useGroupSelection(person?: Person) {
  const groups = useQuery(groupsQuery).data ?? [];
  const memberGroups = groups.filter(({ name }) => person?.groups.includes(name));
  return { options: { Groups: groups }, checkedIds: memberGroups.map(({ id }) => id) };
}

export function InviteDialog() {
  const selection = useGroupSelection();
  function inviteUser(getField: FieldGetter) {
    const groups = selection.options.Groups.map(({ id }) => id).filter(getField);
    return unwrap(api.POST("/api/v1/people", { body: { ...getUserFields(getField), groups } }));
  }
  return (
    <FormDialog
      title="Invite a colleague"
      submitLabel="Make the link"
      onSubmit={inviteUser}
      invalidates={USER_SCOPES}
      renderResult={(invitation) => <InvitationLink {...invitation} />}
      trigger={
        <Button>
          <UserPlus /> Invite
        </Button>
      }
    >
      <NameAndEmailFields />
      <RoleField />
      <CheckboxList {...selection} />
    </FormDialog>
  );
}

export function EditDialog({ person, onClose }: Props) {
  const selection = useGroupSelection(person);
  async function saveUser(getField: FieldGetter) {
    const attributes = parseAttributeChanges(getField("attributes"), person.attributes);
    await updateUser(person.id, { ...getUserFields(getField), attributes });
    await saveSelection(getField, selection, (group, isMember) =>
      setGroupMembership(group, person.id, isMember),
    );
  }
  return (
    <FormDialog title={`Edit ${person.name}`} onSubmit={saveUser} invalidates={USER_SCOPES} onClose={onClose}>
      <NameAndEmailFields person={person} />
      <RoleField role={person.role} />
      <Field
        label="Attributes"
        hint="For row filters. One per line, as region = north. Repeat a name to add values."
      >
        <Textarea
          name="attributes"
          spellCheck={false}
          autoCapitalize="off"
          defaultValue={formatAttributes(person.attributes)}
        />
      </Field>
      <CheckboxList {...selection} />
    </FormDialog>
  );
}

export function ResetDialog({ person: { id, name }, onClose }: Props) {
  return (
    <FormDialog
      title={`A new link for ${name}`}
      submitLabel="Make the link"
      onSubmit={() => unwrap(api.POST("/api/v1/people/{person}/reset", buildUserParams(id)))}
      invalidates={USER_SCOPES}
      renderResult={(invitation) => <InvitationLink {...invitation} />}
      onClose={onClose}
    >
      <p className="text-muted-foreground">
        It lets them choose a new password. Any password, sign-in, token or earlier link of theirs stops
        working at once.
      </p>
    </FormDialog>
  );
}

function InvitationLink({ person, url, expires_at }: Schemas["Invitation"]) {
  return (
    <>
      <p className="wrap-anywhere">
        Send this link to {person.name} yourself. Whoever opens it can choose their password, so keep it
        between you. It works once, until {formatDateTime(expires_at)}, and is not shown again.
      </p>
      <CopyableText subject="the link" text={url} autoFocus />
      {/^(localhost|127\.|\[::1\])/.test(new URL(url).host) && (
        <Alert tone="warning">
          This address works only on this machine. For colleagues elsewhere, set INSIGHTFLOW_PUBLIC_URL on the
          server.
        </Alert>
      )}
    </>
  );
}
