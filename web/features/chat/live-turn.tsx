import { useQueryClient } from "@tanstack/react-query";
import { ChevronDown, LoaderCircle, WifiOff } from "lucide-react";
import { useEffect, useState } from "react";
import { create } from "zustand";

import { ErrorAlert } from "@/components/states";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { ResultPreview } from "@/features/results/result-preview";
import { getActivityLabel, toSteps } from "@/features/trace/steps";
import { Trace } from "@/features/trace/trace";
import { ModelProgress } from "@/features/welcome/model-progress";
import { invalidateScopes, type QueryScope } from "@/lib/api/query-keys";
import { streamTurnEvents, type TurnEvent } from "@/lib/api/turn-stream";
import { cn } from "@/lib/utils";

// Global, so that the trace stays expanded for later turns.
const useTraceOpen = create(() => false);

const TURN_SCOPES: QueryScope[] = ["messages", "conversations", "actions", "memories"];

function useLiveTurn(turnId: string) {
  const client = useQueryClient();
  const [events, setEvents] = useState<TurnEvent[]>([]);
  const [draft, setDraft] = useState({ number: -1, text: "" });
  const [isConnected, setConnected] = useState(true);
  const [error, setError] = useState<Error>();
  useEffect(() => {
    const controller = new AbortController();
    function onEvent(event: TurnEvent) {
      if (event.type === "token") {
        setDraft(({ number, text }) => ({
          number: event.draft,
          text: (number === event.draft ? text : "") + event.text,
        }));
      } else setEvents((previousEvents) => [...previousEvents, event]);
      if (event.type === "complete") void invalidateScopes(client, TURN_SCOPES);
    }
    streamTurnEvents(turnId, { onEvent, onConnection: setConnected, signal: controller.signal }).catch(
      setError,
    );
    return () => controller.abort();
  }, [turnId, client]);
  return { events, draft: draft.text.trim(), isConnected, error };
}

/** Streams the progress of a running turn. */
export function LiveTurn({ turnId }: { turnId: string }) {
  const { events, draft, isConnected, error } = useLiveTurn(turnId);
  const isOpen = useTraceOpen();
  const queuePosition = events.findLast((event) => event.type === "queued")?.place;
  if (error) return <ErrorAlert error={error} retry={() => location.reload()} />;
  return (
    <div className="grid grid-cols-1 gap-3">
      <Button
        variant="ghost"
        className="-ml-2 justify-self-start px-2"
        title="Show each step"
        aria-expanded={isOpen}
        onClick={() => useTraceOpen.setState(!isOpen, true)}
      >
        <LoaderCircle className="animate-spin text-primary" />{" "}
        {queuePosition ? "Waiting for its turn" : getActivityLabel(toSteps(events))}…
        <ChevronDown className={cn(isOpen && "rotate-180")} />
      </Button>
      <p role="status" className="text-sm text-muted-foreground empty:sr-only">
        {queuePosition
          ? `Other questions are being answered. Yours is ${queuePosition === 1 ? "next" : `number ${queuePosition} in the queue`}.`
          : null}
      </p>
      {!isConnected && (
        <Alert tone="warning" icon={WifiOff} className="text-sm">
          The connection was lost. Your question is safe, and this page keeps trying.
        </Alert>
      )}
      {isConnected && !draft && <ModelProgress poll />}
      {isOpen && <Trace events={events} />}
      {draft && (
        <div className="rounded-xl border border-dashed border-input px-4 py-3 text-muted-foreground">
          <p className="mb-1 text-xs font-medium text-warning">Draft, not checked yet</p>
          <p className="whitespace-pre-wrap wrap-anywhere">{draft}</p>
        </div>
      )}
      {events.map(
        (event, index) => event.type === "query_result" && <ResultPreview key={index} query={event.query} />,
      )}
    </div>
  );
}
