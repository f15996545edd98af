import { infiniteQueryOptions, useInfiniteQuery, useMutation, useQueryClient } from "@tanstack/react-query";
import { useRouter } from "next/navigation";
import { useEffect } from "react";

import { saveEditedQuery } from "@/features/results/edited-queries";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { startTurn } from "@/lib/api/turn-stream";

import { restoreDraft, transferNewChatDraft, updateDraft } from "./draft";
import { toTurns } from "./turns";

const MESSAGES_PER_PAGE = 30;

const turnsQuery = (conversation_id: string) =>
  infiniteQueryOptions({
    queryKey: ["messages", conversation_id],
    queryFn: ({ pageParam: before }) => {
      const params = { path: { conversation_id }, query: { before, limit: MESSAGES_PER_PAGE } };
      return unwrap(api.GET("/api/v1/conversations/{conversation_id}/messages", { params }));
    },
    initialPageParam: 0,
    getNextPageParam: (page) => (page.length === MESSAGES_PER_PAGE ? page[0]?.id : null),
    select: ({ pages }) => toTurns(pages.toReversed().flat()),
  });

/** Loads a conversation's turns and sends questions to it. `id` is undefined in a new chat. */
export function useConversation(id?: string) {
  const [client, router] = [useQueryClient(), useRouter()];
  const turns = useInfiniteQuery({ ...turnsQuery(id ?? ""), enabled: Boolean(id) });
  const lastQuestion = turns.data?.at(-1)?.request;
  useEffect(() => {
    if (id && lastQuestion) restoreDraft(id, lastQuestion);
  }, [id, lastQuestion]);

  async function openConversation(conversation: string) {
    void client.invalidateQueries({ queryKey: ["conversations"] });
    if (id) return client.invalidateQueries({ queryKey: ["messages", id] });
    await client.prefetchInfiniteQuery(turnsQuery(conversation));
    transferNewChatDraft(conversation);
    router.push(`/?c=${conversation}`);
  }

  const send = useMutation({
    mutationFn: async ({
      question,
      isFromComposer,
    }: {
      question: Schemas["Question"];
      isFromComposer?: boolean;
    }) => {
      if (id && isFromComposer) await saveEditedQuery(id);
      const { conversation_id } = await startTurn({ ...question, conversation_id: id });
      if (isFromComposer) updateDraft(id, { message: "" });
      await openConversation(conversation_id);
    },
    meta: { inline: true },
  });
  const { reset } = send;
  useEffect(() => reset, [id, reset]);

  /** Returns the conversation ID, creating the conversation if needed. Attachments require one. */
  async function ensureConversation() {
    if (id) return id;
    const created = await unwrap(api.POST("/api/v1/conversations"));
    await openConversation(created.id);
    return created.id;
  }

  return { turns, send, ensureConversation };
}
