import { createContext, use } from "react";

import type { Schemas } from "@/lib/api/client";

/** `team` is false while the owner is the only user, which hides the sharing UI. */
export type Me = Schemas["User"] & { team: boolean };

export const MeContext = createContext<Me | null>(null);

/** Returns the current user, for display only. The server enforces authorization. */
export function useMe() {
  const me = use(MeContext);
  if (!me) throw new Error("Nobody is signed in.");
  return me;
}
