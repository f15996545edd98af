import { useQuery } from "@tanstack/react-query";

import { api, type Schemas, unwrap } from "@/lib/api/client";
import { formatNameList } from "@/lib/format";
import { useMe } from "@/lib/session";

export type Grant = Schemas["Grant"];

/** A shareable resource. `target` is its server-side identifier, if that differs from `name`. */
export type Resource = { kind: Grant["kind"]; name: string; target?: string };

export const EVERYONE = "everyone";

export const getGranteeId = ({ person_id, group_id }: Grant) => person_id ?? group_id ?? EVERYONE;

/** Returns the fields of a new grant that name the grantee `id`. */
export function buildGranteeFields(id: string, groups: { id: string }[] = []) {
  if (id === EVERYONE) return { everyone: true };
  return { everyone: false, [groups.some((group) => group.id === id) ? "group" : "person"]: id };
}

export const appliesTo = (grant: Grant, { kind, name, target = name }: Resource) =>
  grant.kind === kind && (kind === "database" ? grant.name : grant.target) === target;

/** Returns the grants on any of `resources`, or undefined until they are loaded. */
export function useGrants(resources: Resource[]) {
  const query = useQuery({
    queryKey: ["grants"],
    queryFn: () => unwrap(api.GET("/api/v1/grants")),
    enabled: useMe().team,
  });
  return query.data?.filter((grant) => resources.some((resource) => appliesTo(grant, resource)));
}

/** Lists the grantees' names, or returns "" if `grants` is empty. */
export function formatGrantees(grants: Grant[]) {
  if (grants.some((grant) => getGranteeId(grant) === EVERYONE)) return "everyone";
  return formatNameList([...new Map(grants.map((grant) => [getGranteeId(grant), grant.holder])).values()], 2);
}

/** A document can be granted directly or through its collection. */
export const getDocumentResources = ({ id, name, collection }: Schemas["Document"]): [Resource, Resource] => [
  { kind: "document", name, target: id },
  { kind: "collection", name: collection ?? "" },
];
