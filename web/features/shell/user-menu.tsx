import { useMutation } from "@tanstack/react-query";
import { CircleUser, LogOut, SunMoon } from "lucide-react";
import Link from "next/link";
import { useState } from "react";

import { Button, IconButton } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { Menu, MenuRadioGroup, MenuRadioItem } from "@/components/ui/dropdown-menu";
import { api } from "@/lib/api/client";
import { humanizeName } from "@/lib/format";
import { useMe } from "@/lib/session";
import { setTheme, type Theme, useTheme } from "@/lib/theme";

/** The sidebar footer. */
export function UserMenu() {
  const me = useMe();
  const theme = useTheme((state) => state.theme);
  const [isConfirming, setConfirming] = useState(false);
  const signOut = useMutation({
    mutationFn: () => api.DELETE("/api/v1/session"),
    // A full page load clears all session state from memory.
    onSuccess: () => location.assign("/"),
  });
  return (
    <div className="flex gap-0.5">
      <Button variant="ghost" size="sm" className="min-w-0 flex-1 justify-start gap-2.5" asChild>
        <Link href="/account/" prefetch={false} aria-label={me.email ? `Account: ${me.name}` : undefined}>
          <CircleUser /> <span className="truncate">{me.email ? me.name : "Account"}</span>
        </Link>
      </Button>
      <Menu
        trigger={
          <IconButton label="Theme">
            <SunMoon />
          </IconButton>
        }
      >
        <MenuRadioGroup value={theme} onValueChange={(value) => setTheme(value as Theme)}>
          {["light", "dark", "system"].map((name) => (
            <MenuRadioItem key={name} value={name}>
              {humanizeName(name)}
            </MenuRadioItem>
          ))}
        </MenuRadioGroup>
      </Menu>
      <IconButton label="Sign out" onClick={() => (me.has_password ? signOut.mutate() : setConfirming(true))}>
        <LogOut />
      </IconButton>
      <ConfirmDialog
        open={isConfirming}
        onOpenChange={setConfirming}
        title="Sign out?"
        description="You have no password, so you will need a new link to sign in again."
        confirmLabel="Sign out"
        onConfirm={() => signOut.mutate()}
      />
    </div>
  );
}
