import { useQuery } from "@tanstack/react-query";

import { CheckboxList, saveSelection } from "@/components/checkbox-list";
import { FormDialog } from "@/components/form";
import { ErrorAlert } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { colleaguesQuery, groupsQuery } from "@/features/users/queries";
import { api } from "@/lib/api/client";
import { formatCount } from "@/lib/format";
import { useMe } from "@/lib/session";

import {
  appliesTo,
  buildGranteeFields,
  EVERYONE,
  formatGrantees,
  getGranteeId,
  type Grant,
  type Resource,
} from "./grants";

const KIND_DESCRIPTIONS: Record<Resource["kind"], string> = {
  database: "Those you tick can ask about it and read its rows.",
  collection: "Those you tick can ask about and read the files that you keep in it, now and later.",
  document: "Those you tick can ask about it and read it.",
  dashboard: "Those you tick can view it. Each sees only the tiles whose data they may already use.",
  action: "Those you tick can ask for these.",
};

type Props = { resource: Resource; grants: Grant[]; isOwn: boolean; onClose: () => void };

export function ShareDialog({ resource, grants, isOwn, onClose }: Props) {
  const me = useMe();
  const [groups, colleagues] = [useQuery(groupsQuery), useQuery(colleaguesQuery)];
  const direct = grants.filter((grant) => appliesTo(grant, resource));
  const indirect = grants.filter((grant) => !direct.includes(grant));
  const restricted = grants.filter((grant) => grant.tables);
  const checkedIds = direct.map(getGranteeId);
  const people = (colleagues.data ?? [])
    .filter(({ id, role }) => checkedIds.includes(id) || (id !== me.id && (isOwn || role !== "admin")))
    .map(({ id, name, email }) => ({ id, name, detail: email }));
  // Disabled users are absent from `colleagues`, but their grants apply again once they are enabled.
  const disabledUserGrants = direct.filter(
    ({ person_id }) => person_id && !people.some(({ id }) => id === person_id),
  );
  const options = {
    Groups: [
      { id: EVERYONE, name: "Everyone", detail: "who can sign in, now or later" },
      ...(groups.data ?? []).map(({ id, name, members }) => ({
        id,
        name,
        detail: formatCount(members.length, "person", "people"),
      })),
    ],
    People: [
      ...people,
      ...disabledUserGrants.map((grant) => ({ id: getGranteeId(grant), name: grant.holder })),
    ],
  };

  function saveGrant(id: string, isChecked: boolean) {
    if (!isChecked) {
      const grant_id = direct.find((grant) => getGranteeId(grant) === id)?.id ?? "";
      return api.DELETE("/api/v1/grants/{grant_id}", { params: { path: { grant_id } } });
    }
    const grantee = buildGranteeFields(id, groups.data);
    const body = {
      kind: resource.kind,
      name: resource.target ?? resource.name,
      unrestricted: false,
      ...grantee,
    };
    return api.POST("/api/v1/grants", { body });
  }

  const error = groups.error ?? colleagues.error;
  return (
    <FormDialog
      title={`Share ${resource.name}`}
      description={`${KIND_DESCRIPTIONS[resource.kind]} ${isOwn ? "It is hidden from everyone else, admins too." : "Admins always can."}`}
      onSubmit={(getField) => saveSelection(getField, { options, checkedIds }, saveGrant)}
      invalidates={["grants", "actions"]}
      onClose={onClose}
    >
      {indirect.length > 0 && (
        <Alert tone="info">
          It is also shared with {formatGrantees(indirect)}, through the{" "}
          {[...new Set(indirect.map(({ kind, name }) => `${kind} “${name}”`))].join(" and the ")}.
        </Alert>
      )}
      {restricted.length > 0 && (
        <Alert tone="info">
          Access is restricted for {formatGrantees(restricted)}: see the database’s Access tab.
        </Alert>
      )}
      {error && <ErrorAlert error={error} />}
      <CheckboxList options={options} checkedIds={checkedIds} />
    </FormDialog>
  );
}
