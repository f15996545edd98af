import { Lock, Users } from "lucide-react";
import { useState } from "react";

import { Button } from "@/components/ui/button";
import { useMe } from "@/lib/session";

import { formatGrantees, type Resource, useGrants } from "./grants";
import { ShareDialog } from "./share-dialog";

type Props = {
  resource: Resource;
  /** Resources whose grants also give access to `resource`. */
  parents?: Resource[];
  /** Whether the current user owns `resource`, which hides it from admins too. */
  isOwn?: boolean;
};

/** Shows who can access `resource`, and opens the sharing dialog. */
export function ShareButton({ resource, parents = [], isOwn }: Props) {
  const me = useMe();
  const [open, setOpen] = useState(false);
  const grants = useGrants([resource, ...parents]);
  if (!me.team || !grants) return null;
  const isPrivate = isOwn ?? !me.is_admin;
  const label = grants.length
    ? `Shared with ${formatGrantees(grants)}`
    : isPrivate
      ? "Private"
      : "Admins only";
  return (
    <>
      <Button
        variant="outline"
        size="sm"
        className="max-w-64"
        title="Choose who can use it"
        aria-label={`${label}: share ${resource.name}`}
        onClick={() => setOpen(true)}
      >
        {grants.length ? <Users className="text-primary" /> : <Lock />}
        <span className="truncate">{label}</span>
      </Button>
      {open && (
        <ShareDialog resource={resource} grants={grants} isOwn={isPrivate} onClose={() => setOpen(false)} />
      )}
    </>
  );
}
