import type { Schemas } from "@/lib/api/client";

type Message = Schemas["Message"];

/**
 * `reply` is the first assistant message. Later ones only repeat an action's outcome, which its card shows.
 */
export type Turn = {
  id: string;
  request: Schemas["Question"];
  reply?: Message;
  /** The standalone question that first produced the reply's query. Unset if the reply has several. */
  question?: string;
};

export function toTurns(messages: Message[]) {
  const turns = new Map<string, Turn>();
  for (const message of messages) {
    const turn = turns.get(message.turn_id);
    if (message.role === "user") turns.set(message.turn_id, { id: message.turn_id, request: message.asked });
    else if (turn) turn.reply ??= message;
  }
  const questionsBySql = new Map<string, string>();
  for (const turn of turns.values()) {
    const [query, ...others] = turn.reply?.answer?.queries ?? [];
    if (!query || others.length) continue;
    turn.question = questionsBySql.get(query.sql) ?? turn.reply?.question ?? turn.request.message;
    questionsBySql.set(query.sql, turn.question);
  }
  return [...turns.values()];
}
