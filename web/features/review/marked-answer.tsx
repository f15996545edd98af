import { ThumbsDown, ThumbsUp } from "lucide-react";

import { Code } from "@/components/code";
import Markdown from "@/components/markdown";
import { RelativeTime } from "@/components/rows";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Card } from "@/components/ui/card";
import { AnswerStatus } from "@/features/answers/status";
import { ResultTable } from "@/features/results/result-table";
import { UserName } from "@/features/users/user-name";
import { api, type Schemas } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

export function MarkedAnswer({ review, onCorrect }: { review: Schemas["Review"]; onCorrect: () => void }) {
  const { turn_id, mark, answer, closed } = review;
  const isMarkedWrong = mark.verdict === "wrong";
  const toggle = useApiMutation(
    () =>
      api.PATCH("/api/v1/reviews/{turn_id}", { params: { path: { turn_id } }, body: { closed: !closed } }),
    { invalidates: ["reviews"] },
  );
  return (
    <Card role="article" aria-label={review.question} className="flex flex-col gap-3 wrap-anywhere">
      <div className="flex flex-wrap items-center gap-2 text-[13px] text-muted-foreground">
        <Badge tone={isMarkedWrong ? "danger" : "success"}>
          {isMarkedWrong ? <ThumbsDown /> : <ThumbsUp />} Marked {mark.verdict}
        </Badge>
        <span className="mr-auto">
          by <UserName id={review.marked_by} /> <RelativeTime timestamp={review.marked_at} />
        </span>
        {review.verified && <Badge tone="info">Verified query</Badge>}
        {review.golden && <Badge tone="info">Golden question</Badge>}
        <AnswerStatus status={answer.status} />
      </div>
      <h2 className="text-base font-semibold">{review.question}</h2>
      {mark.note && (
        <blockquote className="border-l-2 border-warning pl-3 whitespace-pre-wrap">{mark.note}</blockquote>
      )}
      <Markdown text={answer.text} />
      <Evidence answer={answer} />
      {review.saved_query && (
        <details>
          <summary className="mb-2 text-muted-foreground">The verified query for this question</summary>
          <Code>{review.saved_query.sql}</Code>
        </details>
      )}
      <div className="flex flex-wrap gap-2">
        <Button size="sm" variant={closed ? "outline" : "default"} onClick={onCorrect}>
          {isMarkedWrong ? "Correct it" : "Keep it"}
        </Button>
        <Button size="sm" variant="outline" busy={toggle.isPending} onClick={() => toggle.mutate()}>
          {closed ? "Reopen" : "Dismiss"}
        </Button>
      </div>
    </Card>
  );
}

function Evidence({ answer }: { answer: Schemas["Answer"] }) {
  return (
    <>
      {answer.queries.map(
        ({ source, sql, reading, columns, rows, quantity_columns, percent_columns }, index) => (
          <details key={index}>
            <summary className="text-muted-foreground">
              From {source}: {reading}
            </summary>
            <div className="mt-2 flex flex-col gap-2">
              <Code>{sql}</Code>
              <ResultTable
                columns={columns}
                rows={rows}
                quantityColumns={quantity_columns}
                percentColumns={percent_columns}
              />
            </div>
          </details>
        ),
      )}
      {answer.citations.map(({ n, document, page, quote }) => (
        <p key={n} className="text-muted-foreground">
          [{n}] {document}
          {page !== null && `, page ${page}`}: “{quote}”
        </p>
      ))}
    </>
  );
}
