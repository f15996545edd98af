import { useQuery } from "@tanstack/react-query";
import { SquarePen } from "lucide-react";
import Link from "next/link";
import { usePathname } from "next/navigation";

import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { schedulesQuery } from "@/features/schedules/queries";
import { pendingActionsQuery } from "@/lib/api/queries";
import { humanizeName } from "@/lib/format";
import { useMe } from "@/lib/session";

import { Conversations } from "./conversations";
import { PAGES } from "./pages";
import { UserMenu } from "./user-menu";

export function Sidebar() {
  const me = useMe();
  const currentPage = usePathname().split("/")[1];
  const pendingCount = useQuery(pendingActionsQuery).data?.filter((action) => !action.cannot_approve).length;
  const ownSchedules = useQuery(schedulesQuery).data?.filter(({ owner }) => owner === me.id) ?? [];
  const failingCount = ownSchedules.filter(({ error, next_at }) => error && next_at).length;
  const unreadCount = ownSchedules.reduce((total, { unread_count }) => total + unread_count, 0);
  // In a single-user installation, People is linked from Settings instead.
  const pages = PAGES.filter(
    ({ name, adminOnly }) =>
      (me.is_admin || !adminOnly) && (name !== "people" || me.team || name === currentPage),
  );
  return (
    <>
      <Button variant="outline" className="justify-start gap-2.5 px-2.5" asChild>
        <Link href="/">
          <SquarePen /> New chat
        </Link>
      </Button>
      <nav aria-label="Pages">
        {pages.map(({ name, icon: Icon }) => (
          <Link
            key={name}
            href={`/${name}/`}
            prefetch={false}
            aria-current={name === currentPage ? "page" : undefined}
            className="flex h-8 items-center gap-2.5 rounded-lg px-2.5 hover:bg-accent aria-[current]:bg-accent aria-[current]:font-medium"
          >
            <Icon className="size-4 text-muted-foreground" />
            {humanizeName(name)}
            {name === "approvals" && Boolean(pendingCount) && (
              <Badge className="ml-auto bg-primary text-primary-foreground">
                {pendingCount} <span className="sr-only">waiting</span>
              </Badge>
            )}
            {name === "schedules" && unreadCount > 0 && (
              <Badge className="ml-auto bg-primary text-primary-foreground">
                {unreadCount} <span className="sr-only">unread</span>
              </Badge>
            )}
            {name === "schedules" && failingCount > 0 && (
              <Badge tone="danger" className={unreadCount ? undefined : "ml-auto"}>
                {failingCount} <span className="sr-only">failing</span>
              </Badge>
            )}
          </Link>
        ))}
      </nav>
      <Conversations />
      <UserMenu />
    </>
  );
}
