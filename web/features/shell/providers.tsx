"use client";

import {
  MutationCache,
  notifyManager,
  QueryCache,
  QueryClient,
  QueryClientProvider,
} from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { toast, Toaster } from "sonner";

import { ApiError } from "@/lib/api/client";
import { suppressDoubleClicks } from "@/lib/double-click";
import { useTheme, watchTheme } from "@/lib/theme";

// With the default, a timer, a second key press can arrive before `isPending` has disabled its button.
notifyManager.setScheduler(queueMicrotask);

function createQueryClient() {
  const handleUnauthorized = (error: Error) => {
    if (error instanceof ApiError && error.status === 401)
      void client.invalidateQueries({ queryKey: ["session"] });
  };
  const client: QueryClient = new QueryClient({
    defaultOptions: {
      // The server is often on localhost, so ignore the browser's offline status.
      queries: {
        networkMode: "always",
        staleTime: 5000,
        retry: (failureCount, error) => failureCount < 2 && error instanceof ApiError && error.status === 0,
      },
      mutations: { networkMode: "always" },
    },
    queryCache: new QueryCache({ onError: handleUnauthorized }),
    mutationCache: new MutationCache({
      onError: (error, _variables, _context, mutation) => {
        handleUnauthorized(error);
        // `meta: { inline: true }` says that the form shows the error itself.
        if (!mutation.meta?.inline) toast.error(error.message);
      },
    }),
  });
  return client;
}

export function Providers({ children }: { children: ReactNode }) {
  const [client] = useState(createQueryClient);
  const dark = useTheme((state) => state.dark);
  useEffect(watchTheme, []);
  useEffect(suppressDoubleClicks, []);
  return (
    <QueryClientProvider client={client}>
      {children}
      <Toaster theme={dark ? "dark" : "light"} position="top-center" className="font-sans!" />
    </QueryClientProvider>
  );
}
