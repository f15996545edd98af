/** Starts turns and streams their events. The server stores every event, so a stream can always resume. */
import { createParser } from "eventsource-parser";

import { api, ApiError, type Schemas } from "./client";

export type TurnEvent = Schemas["Recorded"]["event"];

const STREAM_OPTIONS = { parseAs: "stream", headers: { Accept: "text/event-stream" } } as const;
const MAX_BACKOFF_MS = 5000;

async function* readEvents({ body }: Response) {
  const pendingEvents: { id: number; event: TurnEvent }[] = [];
  const parser = createParser({
    onEvent: ({ id, event, data }) =>
      event && pendingEvents.push({ id: Number(id), event: { ...JSON.parse(data), type: event } }),
  });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
      parser.feed(chunk.value);
      yield* pendingEvents.splice(0);
    }
  } finally {
    await reader?.cancel().catch(() => undefined);
  }
}

/** Resolves on `turn_start`. `streamTurnEvents` then reads the turn, as it does after a reload. */
export async function startTurn(question: Schemas["Question"]) {
  const { response } = await api.POST("/api/v1/chat", { body: question, ...STREAM_OPTIONS });
  for await (const { event } of readEvents(response)) if (event.type === "turn_start") return event;
  throw new ApiError("The connection was lost before the question was taken.", 0);
}

type Listener = {
  onEvent: (event: TurnEvent) => void;
  onConnection: (isConnected: boolean) => void;
  signal: AbortSignal;
};

/** Resolves when the turn completes, reconnecting with exponential backoff. */
export async function streamTurnEvents(turn_id: string, { onEvent, onConnection, signal }: Listener) {
  let lastEventId = 0;
  for (let backoffMs = 250; !signal.aborted; backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS)) {
    try {
      const params = { path: { turn_id }, header: { "last-event-id": lastEventId } };
      const { response } = await api.GET("/api/v1/turns/{turn_id}/events", {
        params,
        signal,
        ...STREAM_OPTIONS,
      });
      onConnection(true);
      for await (const { id, event } of readEvents(response)) {
        lastEventId = id;
        onEvent(event);
        if (event.type === "complete") return;
      }
    } catch (error) {
      if (error instanceof ApiError && error.status >= 400 && error.status < 500) throw error;
    }
    if (signal.aborted) return;
    onConnection(false);
    await new Promise((resolve) => setTimeout(resolve, backoffMs));
  }
}
