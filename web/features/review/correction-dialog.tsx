import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { toast } from "sonner";

import { FormDialog } from "@/components/form";
import { Checkbox, Field, Fieldset, Input, Select, Textarea } from "@/components/ui/input";
import { SqlField } from "@/features/databases/sql-field";
import { api, type Schemas } from "@/lib/api/client";
import { sourcesQuery } from "@/lib/api/queries";
import { type FieldGetter, splitList } from "@/lib/form-values";

type Review = Schemas["Review"];

export function CorrectionDialog({ review, onClose }: { review: Review; onClose: () => void }) {
  const { saved_query, saved_golden } = review;
  // A saved correction takes precedence over the answer's original query. A verified query has one source.
  const saved = saved_query ?? saved_golden;
  const query = saved ?? review.answer.queries.find(({ inputs }) => !inputs?.length);
  const [source, setSource] = useState(query?.source ?? "");
  const sources = useQuery(sourcesQuery()).data?.map(({ name }) => name) ?? [];
  return (
    <FormDialog
      title="The right answer"
      className="max-w-3xl"
      onSubmit={(getField) =>
        source ? saveQuery(review, source, getField) : saveExpectation(review, getField)
      }
      invalidates={["reviews", "golden", "teaching"]}
      onClose={onClose}
    >
      <div className="grid gap-4 sm:grid-cols-[1fr_14rem]">
        <Field label="Question">
          <Input name="question" defaultValue={saved?.question ?? review.question} required />
        </Field>
        <Field label="Answered from">
          <Select value={source} onChange={({ target }) => setSource(target.value)}>
            {[...new Set(query?.source ? [query.source, ...sources] : sources)].map((name) => (
              <option key={name}>{name}</option>
            ))}
            <option value="">Documents, or nothing</option>
          </Select>
        </Field>
      </div>
      {source ? (
        <>
          <SqlField source={source} defaultValue={query?.sql ?? undefined} />
          <Fieldset legend="Save it as">
            <Checkbox name="verified" defaultChecked={Boolean(saved_query) || !saved_golden}>
              A verified query, used when this is asked again
            </Checkbox>
            <Checkbox name="golden" defaultChecked={Boolean(saved_golden)}>
              A golden question, checked in each evaluation
            </Checkbox>
          </Fieldset>
        </>
      ) : (
        <Expectation review={review} />
      )}
    </FormDialog>
  );
}

function Expectation({ review: { mark, answer, saved_golden } }: { review: Review }) {
  const isMarkedRight = mark.verdict === "right";
  const [refusal, setRefusal] = useState(
    saved_golden?.refusal ??
      (isMarkedRight && (answer.status === "not_found" || answer.status === "blocked")),
  );
  const citedDocument = isMarkedRight ? answer.citations[0]?.document : "";
  return (
    <>
      <p className="text-muted-foreground">
        It will be saved as a golden question, and checked in each evaluation.
      </p>
      <Field label="The answer must say" hint="One fact on each line, such as “30 days”.">
        <Textarea name="facts" disabled={refusal} defaultValue={saved_golden?.facts.join("\n")} />
      </Field>
      <Field label="The answer must cite" hint="A document's file name.">
        <Input
          name="document"
          disabled={refusal}
          defaultValue={saved_golden ? (saved_golden.document ?? "") : citedDocument}
        />
      </Field>
      <Checkbox name="refusal" checked={refusal} onChange={({ target }) => setRefusal(target.checked)}>
        It must say that there is no answer
      </Checkbox>
    </>
  );
}

async function saveQuery(review: Review, source: string, getField: FieldGetter) {
  if (!getField("verified") && !getField("golden")) throw new Error("Tick at least one way to save it.");
  const body = { question: getField("question").trim(), source, sql: getField("sql") };

  if (getField("verified")) {
    await api.POST("/api/v1/reviews/{turn_id}/verified", {
      params: { path: { turn_id: review.turn_id } },
      body,
    });
    toast.success("Saved as a verified query.");
  }
  // Pin the source only if the answer used it. Otherwise the evaluation must also test source selection.
  const sources = source === review.answer.queries[0]?.source ? [source] : null;
  if (getField("golden")) await saveGolden(review, { ...body, sources });
}

async function saveExpectation(review: Review, getField: FieldGetter) {
  const facts = splitList(getField("facts"), "\n");
  const [document, refusal] = [getField("document").trim() || null, Boolean(getField("refusal"))];
  if (!facts.length && !document && !refusal) throw new Error("Give a fact or a document, or tick the box.");
  await saveGolden(review, { question: getField("question").trim(), facts, document, refusal });
}

async function saveGolden({ turn_id }: Review, golden: Partial<Schemas["Golden"]> & { question: string }) {
  await api.POST("/api/v1/reviews/{turn_id}/golden", {
    params: { path: { turn_id } },
    body: { mode: "auto", effort: "auto", route: [], facts: [], refusal: false, ...golden },
  });
  toast.success("Saved as a golden question.");
}
