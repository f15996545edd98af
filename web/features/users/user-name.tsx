import { useQuery } from "@tanstack/react-query";

import { useMe } from "@/lib/session";

import { colleaguesQuery, peopleQuery } from "./queries";

export function UserName({ id }: { id: string }) {
  const me = useMe();
  const people = useQuery({ ...peopleQuery, enabled: me.is_admin }).data;
  const colleagues = useQuery({ ...colleaguesQuery, enabled: !me.is_admin }).data;
  if (id === me.id) return "you";
  // In a log, an ID that matches no user identifies a system component.
  return (people ?? colleagues)?.find((user) => user.id === id)?.name ?? (people ? id : "a colleague");
}
