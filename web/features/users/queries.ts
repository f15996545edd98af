import { queryOptions } from "@tanstack/react-query";

import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { QueryScope } from "@/lib/api/query-keys";

export type Person = Schemas["Person"];
export type Role = Person["role"];

/** The user ID of the installation's owner. */
export const OWNER_ID = "owner";

export const ROLE_DESCRIPTIONS: Record<Role, string> = {
  member: "Asks about what is shared with them, and adds files of their own.",
  approver: "As a member, and also approves other people's actions.",
  admin: "Connects databases, changes settings, and manages people and what they can use.",
};

/** Query scopes invalidated by a user or group change. */
export const USER_SCOPES: QueryScope[] = ["people", "colleagues", "groups", "grants", "session"];

export const buildUserParams = (person: string) => ({ params: { path: { person } } });

export const updateUser = (id: string, body: Schemas["PersonChange"]) =>
  api.PATCH("/api/v1/people/{person}", { ...buildUserParams(id), body });

export function setGroupMembership(group: string, person: string, isMember: boolean) {
  const params = { path: { group, person } };
  return isMember
    ? api.PUT("/api/v1/groups/{group}/members/{person}", { params })
    : api.DELETE("/api/v1/groups/{group}/members/{person}", { params });
}

/** Admins only. Includes removed users, because logs still refer to them. */
export const peopleQuery = queryOptions({
  queryKey: ["people"],
  queryFn: () => unwrap(api.GET("/api/v1/people", { params: { query: { removed: true } } })),
});

export const colleaguesQuery = queryOptions({
  queryKey: ["colleagues"],
  queryFn: () => unwrap(api.GET("/api/v1/colleagues")),
});

export const groupsQuery = queryOptions({
  queryKey: ["groups"],
  queryFn: () => unwrap(api.GET("/api/v1/groups")),
});
