import type { ReactNode } from "react";

import { Logo } from "@/components/logo";

/** Layout of the unauthenticated pages. */
export function AuthLayout({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className="mx-auto flex min-h-dvh max-w-md flex-col justify-center gap-4 p-6 [&_[type=submit]]:w-full">
      <Logo className="size-10" />
      <h1 className="text-2xl font-semibold tracking-tight wrap-anywhere">{title}</h1>
      {children}
    </main>
  );
}
