"use client";

import { MessageSquareOff } from "lucide-react";
import Link from "next/link";
import { useSearchParams } from "next/navigation";

import { useFileDrop } from "@/components/drop-zone";
import { EmptyState, QueryBoundary } from "@/components/states";
import { Button } from "@/components/ui/button";
import { Welcome } from "@/features/welcome/welcome";
import { isForbiddenOrNotFound, type Schemas } from "@/lib/api/client";
import { cn } from "@/lib/utils";

import { useAttachments } from "./attachments";
import { Composer } from "./composer";
import { TurnView } from "./turn";
import { useConversation } from "./use-conversation";

export function Chat() {
  const id = useSearchParams().get("c") ?? undefined;
  const { turns, send, ensureConversation } = useConversation(id);
  const attachments = useAttachments(id, ensureConversation);
  const { isDragOver, handlers } = useFileDrop(attachments.add);
  const runningTurn = turns.data?.find((turn) => !turn.reply);
  const isBusy = send.isPending || runningTurn !== undefined;
  const onAsk = (question: Schemas["Question"]) => send.mutate({ question });

  if (isForbiddenOrNotFound(turns.error))
    return (
      <div className="m-auto w-full max-w-xl p-4">
        <h1 className="sr-only">Conversation</h1>
        <EmptyState
          icon={MessageSquareOff}
          title="This conversation is not available"
          description="It was deleted, or it belongs to someone else."
        >
          <Button asChild>
            <Link href="/">Start a new chat</Link>
          </Button>
        </EmptyState>
      </div>
    );
  return (
    <div {...handlers} className={cn("flex min-h-0 flex-1 flex-col", isDragOver && "bg-primary/5")}>
      <div key={id} className="relative min-h-0 flex-1 overflow-y-auto [container-type:size]">
        <div className="mx-auto max-w-3xl px-4">
          {!id || turns.data?.length === 0 ? (
            <Welcome hasAttachments={id !== undefined} disabled={isBusy} onAsk={onAsk} />
          ) : (
            <div className="pt-4">
              <h1 className="sr-only">Conversation</h1>
              {turns.hasNextPage && (
                <Button
                  variant="ghost"
                  className="w-full"
                  busy={turns.isFetchingNextPage}
                  onClick={() => turns.fetchNextPage()}
                >
                  Show earlier messages
                </Button>
              )}
              <QueryBoundary query={turns}>
                {(loadedTurns) =>
                  loadedTurns.map((turn, index) => (
                    <TurnView
                      key={turn.id}
                      turn={turn}
                      nextTurnId={loadedTurns[index + 1]?.id}
                      isQueued={!turn.reply && turn !== runningTurn}
                      onAsk={isBusy ? undefined : onAsk}
                    />
                  ))
                }
              </QueryBoundary>
            </div>
          )}
        </div>
      </div>
      <Composer
        conversation={id}
        attachments={attachments}
        runningTurn={runningTurn?.id}
        isSending={send.isPending}
        sendError={send.error}
        onSend={(question) => send.mutate({ question, isFromComposer: true })}
      />
    </div>
  );
}
