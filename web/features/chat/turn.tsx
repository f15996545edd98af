import { useEffect, useRef } from "react";

import { AnswerView } from "@/features/answers/answer";
import type { Schemas } from "@/lib/api/client";
import { cn } from "@/lib/utils";

import { LiveTurn } from "./live-turn";
import { MODES } from "./pickers";
import type { Turn } from "./turns";

type Props = {
  turn: Turn;
  nextTurnId?: string;
  isQueued: boolean;
  /** Undefined while another turn is running. */
  onAsk?: (question: Schemas["Question"]) => void;
};

export function TurnView({ turn: { id, request, reply, question }, nextTurnId, isQueued, onAsk }: Props) {
  const isLast = nextTurnId === undefined;
  const element = useRef<HTMLElement>(null);
  // The last turn fills the viewport with its question at the top, so the answer's start is visible.
  useEffect(() => {
    if (isLast) element.current?.scrollIntoView({ block: "start" });
  }, [isLast]);
  const optionLabels = [
    request.mode !== "auto" && MODES[request.mode].label,
    request.sources?.join(", "),
    request.effort === "thorough" && "Thorough",
  ].filter(Boolean);
  return (
    <article
      ref={element}
      className={cn("flex flex-col gap-4 py-4 text-[15px] leading-relaxed", isLast && "min-h-[100cqh]")}
    >
      <div className="flex flex-col items-end gap-1 pl-10 wrap-anywhere">
        <h2 className="rounded-2xl bg-muted px-4 py-2 whitespace-pre-wrap">{request.message}</h2>
        {optionLabels.length > 0 && (
          <p className="px-1 text-xs text-muted-foreground">{optionLabels.join(" · ")}</p>
        )}
      </div>
      <p role="status" className="sr-only">
        {isLast && reply && "The answer has arrived."}
      </p>
      {reply?.answer ? (
        <AnswerView
          answer={reply.answer}
          request={request}
          question={question}
          answeredAt={reply.created_at}
          nextTurnId={nextTurnId}
          mark={reply.mark}
          onAsk={onAsk}
        />
      ) : isQueued ? (
        <p className="text-muted-foreground">Waiting for the question above.</p>
      ) : (
        <LiveTurn turnId={id} />
      )}
    </article>
  );
}
