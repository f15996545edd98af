import { BookA } from "lucide-react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { FormDialog } from "@/components/form";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState } from "@/components/states";
import { Field, Input, Textarea } from "@/components/ui/input";
import type { Schemas } from "@/lib/api/client";
import { splitList } from "@/lib/form-values";

import { replaceItem, SOURCE_SCOPES, type TeachingProps, updateTeaching } from "./queries";

type Term = Schemas["TermLesson"];

export function Terms({ source: { name }, teaching: { terms } }: TeachingProps) {
  const saveTerm = (oldTerm?: Term, term?: Term) =>
    updateTeaching(name, (saved) => ({ terms: replaceItem(saved.terms, oldTerm, term) }));
  return (
    <Section
      title="Terms"
      description="Your organisation's own words, and what each means in this database."
      actions={<TermDialog save={saveTerm} />}
    >
      {terms.length ? (
        <Rows>
          {terms.map((term, index) => (
            <Row
              key={index}
              title={
                <>
                  {term.name}{" "}
                  {term.synonyms.length > 0 && (
                    <span className="font-normal text-muted-foreground">or {term.synonyms.join(", ")}</span>
                  )}
                </>
              }
              detail={term.meaning}
            >
              <TermDialog term={term} save={saveTerm} />
              <RemoveButton
                subject={term.name}
                warning="Questions that use it will no longer be given its meaning."
                onRemove={() => saveTerm(term)}
                invalidates={SOURCE_SCOPES}
              />
            </Row>
          ))}
        </Rows>
      ) : (
        <EmptyState
          icon={BookA}
          title="No terms yet"
          description="For example, “large order” could mean orders.total > 1000."
        />
      )}
    </Section>
  );
}

function TermDialog({
  term,
  save,
}: {
  term?: Term;
  save: (oldTerm: Term | undefined, term: Term) => Promise<void>;
}) {
  return (
    <FormDialog
      title={term ? "Edit the term" : "Add a term"}
      trigger={<AddOrEditButton noun="a term" existingName={term?.name} />}
      onSubmit={(getField) =>
        save(term, {
          name: getField("name").trim(),
          meaning: getField("meaning").trim(),
          synonyms: splitList(getField("synonyms"), ","),
        })
      }
      invalidates={SOURCE_SCOPES}
    >
      <Field label="Term">
        <Input name="name" defaultValue={term?.name} required />
      </Field>
      <Field label="Meaning" hint="In words, or as a SQL condition or formula.">
        <Textarea name="meaning" defaultValue={term?.meaning} required />
      </Field>
      <Field label="Other words for it" hint="Separated by commas.">
        <Input name="synonyms" defaultValue={term?.synonyms.join(", ")} />
      </Field>
    </FormDialog>
  );
}
