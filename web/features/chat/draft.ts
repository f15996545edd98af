import { create } from "zustand";

import type { Schemas } from "@/lib/api/client";

export type Draft = { message: string; mode: Schemas["Question"]["mode"]; sources: string[] };

const EMPTY_DRAFT: Draft = { message: "", mode: "auto", sources: [] };
const NEW_CHAT_KEY = "";

/** Drafts by conversation ID. They persist across client-side navigation. */
const useDrafts = create<Record<string, Draft>>(() => ({}));

export const useDraft = (conversation = NEW_CHAT_KEY) =>
  useDrafts((drafts) => drafts[conversation] ?? EMPTY_DRAFT);

export function updateDraft(conversation: string | undefined, change: Partial<Draft>) {
  const key = conversation ?? NEW_CHAT_KEY;
  useDrafts.setState((drafts) => ({ [key]: { ...EMPTY_DRAFT, ...drafts[key], ...change } }));
}

/** Initializes a missing draft with the `mode` and `sources` of the conversation's last question. */
export function restoreDraft(conversation: string, { mode, sources }: Schemas["Question"]) {
  if (!useDrafts.getState()[conversation]) updateDraft(conversation, { mode, sources: sources ?? [] });
}

/** Moves the new-chat draft to the newly created `conversation`. */
export function transferNewChatDraft(conversation: string) {
  useDrafts.setState((drafts) => ({
    [conversation]: drafts[NEW_CHAT_KEY] ?? EMPTY_DRAFT,
    [NEW_CHAT_KEY]: EMPTY_DRAFT,
  }));
}
