import { useQuery } from "@tanstack/react-query";
import { Fragment } from "react";

import { api, unwrap } from "@/lib/api/client";

const MAX_CONTACTS = 3;

/** Admins' names and email links, as the object of "Ask …". */
export function AdminContacts() {
  const welcome = useQuery({ queryKey: ["welcome"], queryFn: () => unwrap(api.GET("/api/v1/welcome")) }).data;
  const admins = welcome?.admins.filter(({ email }) => email).slice(0, MAX_CONTACTS) ?? [];
  if (!admins.length) return "whoever invited you";
  return admins.map(({ id, name, email }, index) => (
    <Fragment key={id}>
      {index > 0 && " or "}
      {name} (
      <a
        href={`mailto:${email?.split("@").map(encodeURIComponent).join("@")}`}
        className="text-primary underline wrap-anywhere"
      >
        {email}
      </a>
      )
    </Fragment>
  ));
}
