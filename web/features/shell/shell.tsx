"use client";

import { Lock, Menu, SquarePen } from "lucide-react";
import Link from "next/link";
import { usePathname } from "next/navigation";
import { type ReactNode, Suspense, useState } from "react";

import { Logo } from "@/components/logo";
import { Page } from "@/components/page";
import { EmptyState } from "@/components/states";
import { IconButton } from "@/components/ui/button";
import { Dialog, DialogContent, DialogTrigger } from "@/components/ui/dialog";
import { AdminContacts } from "@/features/sharing/admin-contacts";
import { useMe } from "@/lib/session";

import { PAGES } from "./pages";
import { Sidebar } from "./sidebar";

export function Shell({ children }: { children: ReactNode }) {
  const [menuOpen, setMenuOpen] = useState(false);
  const { is_admin } = useMe();
  const currentPage = usePathname().split("/")[1];
  const isForbidden = !is_admin && PAGES.some(({ name, adminOnly }) => adminOnly && name === currentPage);
  return (
    <Suspense>
      <div className="flex h-dvh flex-col md:flex-row">
        <a
          href="#main"
          className="fixed top-2 left-2 z-50 -translate-y-16 rounded-lg bg-primary px-3 py-2 text-primary-foreground focus:translate-y-0"
        >
          Skip to content
        </a>
        <aside className="hidden w-64 shrink-0 flex-col gap-3 overflow-y-auto border-r bg-sidebar p-3 md:flex">
          <p className="flex items-center gap-2 px-1.5 py-1 text-base font-semibold tracking-tight">
            <Logo /> InsightFlow
          </p>
          <Sidebar />
        </aside>
        <header className="flex items-center justify-between border-b p-2 md:hidden">
          <Dialog open={menuOpen} onOpenChange={setMenuOpen}>
            <DialogTrigger asChild>
              <IconButton label="Menu">
                <Menu />
              </IconButton>
            </DialogTrigger>
            <DialogContent title="InsightFlow" placement="left" className="bg-sidebar">
              <div
                className="contents"
                onClick={({ target }) => (target as Element).closest("a") && setMenuOpen(false)}
              >
                <Sidebar />
              </div>
            </DialogContent>
          </Dialog>
          <span className="flex items-center gap-2 font-semibold">
            <Logo className="size-6" /> InsightFlow
          </span>
          <IconButton label="New chat" asChild>
            <Link href="/">
              <SquarePen />
            </Link>
          </IconButton>
        </header>
        <main id="main" tabIndex={-1} className="flex min-h-0 min-w-0 flex-1 flex-col outline-none">
          {isForbidden ? <AdminOnlyPage /> : children}
        </main>
      </div>
    </Suspense>
  );
}

function AdminOnlyPage() {
  return (
    <Page title="For admins">
      <EmptyState
        icon={Lock}
        title="Only an admin can open this page"
        description={
          <>
            If you need something from it, ask <AdminContacts />.
          </>
        }
      />
    </Page>
  );
}
