import { useQuery } from "@tanstack/react-query";
import { Users } from "lucide-react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { CheckboxList, saveSelection } from "@/components/checkbox-list";
import { FormDialog } from "@/components/form";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Field, Input } from "@/components/ui/input";
import { colleaguesQuery, groupsQuery, setGroupMembership, USER_SCOPES } from "@/features/users/queries";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";
import { formatNameList } from "@/lib/format";

const buildGroupParams = (group: string) => ({ params: { path: { group } } });

export function Groups() {
  return (
    <Section
      title="Groups"
      description="Share with a group, and whoever joins it later has the same."
      actions={<GroupDialog />}
    >
      <QueryBoundary
        query={useQuery(groupsQuery)}
        empty={<EmptyState icon={Users} title="No groups yet" description="For example, Finance or Sales." />}
      >
        {(groups) => (
          <Rows>
            {groups.map((group) => (
              <Row
                key={group.id}
                leading={<Users className="text-muted-foreground" />}
                title={group.name}
                detail={
                  formatNameList(
                    group.members.map(({ name }) => name),
                    8,
                  ) || "Nobody yet"
                }
              >
                <GroupDialog group={group} />
                <RemoveButton
                  subject={`the group ${group.name}`}
                  warning="Its people keep their accounts, and lose what was shared with the group."
                  onRemove={() => api.DELETE("/api/v1/groups/{group}", buildGroupParams(group.id))}
                  invalidates={USER_SCOPES}
                />
              </Row>
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function GroupDialog({ group }: { group?: Schemas["Group"] }) {
  const people = useQuery(colleaguesQuery).data ?? [];
  const selection = {
    options: { People: people.map(({ id, name, email }) => ({ id, name, detail: email })) },
    checkedIds: group?.members.map(({ id }) => id) ?? [],
  };
  async function saveGroup(getField: FieldGetter) {
    const body = { name: getField("name") };
    const { id } = await unwrap(
      group
        ? api.PATCH("/api/v1/groups/{group}", { ...buildGroupParams(group.id), body })
        : api.POST("/api/v1/groups", { body }),
    );
    await saveSelection(getField, selection, (person, isMember) => setGroupMembership(id, person, isMember));
  }
  return (
    <FormDialog
      title={group ? `Edit ${group.name}` : "Add a group"}
      trigger={<AddOrEditButton noun="a group" existingName={group?.name} />}
      onSubmit={saveGroup}
      invalidates={USER_SCOPES}
    >
      <Field label="Group name">
        <Input name="name" defaultValue={group?.name} maxLength={100} autoComplete="off" required />
      </Field>
      <CheckboxList {...selection} />
    </FormDialog>
  );
}
