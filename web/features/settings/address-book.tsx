import { useQuery } from "@tanstack/react-query";
import { BookUser, User, Users } from "lucide-react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { FormDialog } from "@/components/form";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Field, Input, Textarea } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { type FieldGetter, splitList } from "@/lib/form-values";

import { assertNameAvailable, NAME_INPUT_PROPS } from "./names";

type Contact = Schemas["Contact"];

export function AddressBook() {
  const query = useQuery({ queryKey: ["contacts"], queryFn: () => unwrap(api.GET("/api/v1/contacts")) });
  return (
    <Section
      title="Address book"
      description="People and groups that a request can name, as in “email that to finance”."
      actions={<ContactDialog existingContacts={query.data} />}
    >
      <QueryBoundary
        query={query}
        empty={
          <EmptyState
            icon={BookUser}
            title="The address book is empty"
            description="Until a name is here, a request has to spell out the address."
          />
        }
      >
        {(contacts) => (
          <Rows>
            {contacts.map(({ name, addresses }) => {
              const Icon = addresses.length > 1 ? Users : User;
              return (
                <Row
                  key={name}
                  leading={<Icon className="text-muted-foreground" />}
                  title={name}
                  detail={addresses.join(", ")}
                >
                  <ContactDialog contact={{ name, addresses }} />
                  <RemoveButton
                    subject={name}
                    warning="Requests will no longer be able to use this name."
                    onRemove={() => api.DELETE("/api/v1/contacts/{name}", { params: { path: { name } } })}
                    invalidates={["contacts"]}
                  />
                </Row>
              );
            })}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function ContactDialog({ contact, existingContacts }: { contact?: Contact; existingContacts?: Contact[] }) {
  async function saveContact(getField: FieldGetter) {
    const name = contact?.name ?? getField("name").trim();
    assertNameAvailable(name, existingContacts);
    await api.PUT("/api/v1/contacts/{name}", {
      params: { path: { name } },
      body: { addresses: splitList(getField("addresses"), /[\s,;]/) },
    });
  }
  return (
    <FormDialog
      title={contact ? `Edit ${contact.name}` : "Add a contact"}
      trigger={<AddOrEditButton noun="a contact" existingName={contact?.name} />}
      onSubmit={saveContact}
      invalidates={["contacts"]}
    >
      {!contact && (
        <Field label="Name">
          <Input {...NAME_INPUT_PROPS} placeholder="finance" />
        </Field>
      )}
      <Field label="Email addresses" hint="One for a person, or several for a group.">
        <Textarea name="addresses" defaultValue={contact?.addresses.join("\n")} spellCheck={false} required />
      </Field>
    </FormDialog>
  );
}
