import { useQuery } from "@tanstack/react-query";
import Link from "next/link";
import { useState } from "react";

import { Rows } from "@/components/rows";
import { SearchInput } from "@/components/search-input";
import { Section } from "@/components/section";
import { QueryBoundary } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { peopleQuery, type Person } from "@/features/users/queries";
import { matchesSearch } from "@/lib/search";
import { useMe } from "@/lib/session";

import { InviteDialog } from "./person-dialogs";
import { PersonRow } from "./person-row";

const MIN_SEARCHABLE_COUNT = 10;

export function PersonList() {
  const me = useMe();
  const [search, setSearch] = useState("");
  const query = useQuery({
    ...peopleQuery,
    select: (users) => users.filter(({ status }) => status !== "removed"),
  });
  const matchesPerson = ({ name, email, role, groups }: Person) =>
    matchesSearch([name, email, role, ...groups].join(" "), search);
  return (
    <Section
      title="Accounts"
      description="A new member sees nothing of yours until you share it with them, their group or everyone."
      actions={<InviteDialog />}
    >
      {!me.email && (
        <Alert tone="info">
          <Link href="/account/" prefetch={false} className="underline">
            Add your name and email address
          </Link>
          , so that colleagues know whom to ask.
        </Alert>
      )}
      <QueryBoundary query={query}>
        {(people) => (
          <>
            {(people.length >= MIN_SEARCHABLE_COUNT || search) && (
              <SearchInput
                label="Name, address, role or group"
                value={search}
                onChange={({ target }) => setSearch(target.value)}
              />
            )}
            {people.some(matchesPerson) ? (
              <Rows>
                {people.filter(matchesPerson).map((person) => (
                  <PersonRow key={person.id} person={person} />
                ))}
              </Rows>
            ) : (
              <p className="text-muted-foreground">Nobody matches.</p>
            )}
          </>
        )}
      </QueryBoundary>
    </Section>
  );
}
