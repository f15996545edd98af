import { BadgeCheck } from "lucide-react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { Code } from "@/components/code";
import { FormDialog } from "@/components/form";
import { RemoveButton, Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { EmptyState } from "@/components/states";
import { Field, Input } from "@/components/ui/input";
import type { Schemas } from "@/lib/api/client";

import { replaceItem, SOURCE_SCOPES, type TeachingProps, updateTeaching } from "./queries";
import { SqlField } from "./sql-field";

type VerifiedQuery = Schemas["VerifiedLesson"];

const saveVerifiedQuery = (source: string, oldQuery?: VerifiedQuery, verifiedQuery?: VerifiedQuery) =>
  updateTeaching(source, (saved) => ({ verified: replaceItem(saved.verified, oldQuery, verifiedQuery) }));

export function VerifiedQueries({ source: { name }, teaching: { verified } }: TeachingProps) {
  return (
    <Section
      title="Verified queries"
      description="The same question gets exactly this query. A similar one gets it as an example."
      actions={<VerifiedQueryDialog source={name} />}
    >
      {verified.length ? (
        <Rows>
          {verified.map((verifiedQuery, index) => (
            <Row
              key={index}
              title={<p className="mb-1">{verifiedQuery.question}</p>}
              detail={<Code>{verifiedQuery.sql}</Code>}
            >
              <VerifiedQueryDialog source={name} verifiedQuery={verifiedQuery} />
              <RemoveButton
                subject={`“${verifiedQuery.question}”`}
                warning="The model will write its own query for this question."
                onRemove={() => saveVerifiedQuery(name, verifiedQuery)}
                invalidates={SOURCE_SCOPES}
              />
            </Row>
          ))}
        </Rows>
      ) : (
        <EmptyState
          icon={BadgeCheck}
          title="No verified queries yet"
          description="Add one here, or save one from a marked answer under Review."
        />
      )}
    </Section>
  );
}

function VerifiedQueryDialog({ source, verifiedQuery }: { source: string; verifiedQuery?: VerifiedQuery }) {
  return (
    <FormDialog
      title={verifiedQuery ? "Edit the verified query" : "Add a verified query"}
      className="max-w-3xl"
      trigger={
        <AddOrEditButton noun="a query" existingName={verifiedQuery && `“${verifiedQuery.question}”`} />
      }
      onSubmit={(getField) =>
        saveVerifiedQuery(source, verifiedQuery, {
          question: getField("question").trim(),
          sql: getField("sql"),
        })
      }
      invalidates={SOURCE_SCOPES}
    >
      <Field label="Question">
        <Input name="question" defaultValue={verifiedQuery?.question} required />
      </Field>
      <SqlField source={source} defaultValue={verifiedQuery?.sql} />
    </FormDialog>
  );
}
