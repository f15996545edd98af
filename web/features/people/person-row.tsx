import { useQuery } from "@tanstack/react-query";
import { Ellipsis, KeyRound, Link2, Pencil, Trash2, UserCheck, UserX } from "lucide-react";
import { useState } from "react";

import { Row } from "@/components/rows";
import { Section } from "@/components/section";
import { Badge } from "@/components/ui/badge";
import { IconButton } from "@/components/ui/button";
import { ConfirmDialog, Dialog, DialogContent } from "@/components/ui/dialog";
import { Menu, MenuItem } from "@/components/ui/dropdown-menu";
import { SignIns } from "@/features/account/sign-ins";
import { Tokens } from "@/features/account/tokens";
import { buildUserParams, OWNER_ID, type Person, updateUser, USER_SCOPES } from "@/features/users/queries";
import { api, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatCount, formatRelativeTime, humanizeName } from "@/lib/format";
import { useMe } from "@/lib/session";

import { EditDialog, ResetDialog } from "./person-dialogs";

export function PersonRow({ person }: { person: Person }) {
  const { id, name, email, role, status, groups, signed_in_at } = person;
  const isMe = useMe().id === id;
  const details = [email, groups.join(", "), signed_in_at && `signed in ${formatRelativeTime(signed_in_at)}`];
  return (
    <Row
      title={
        <>
          {name} {isMe && <span className="font-normal text-muted-foreground">(you)</span>}
        </>
      }
      detail={details.filter(Boolean).join(" · ")}
    >
      {status === "invited" && <Badge tone="warning">No password yet</Badge>}
      {status === "disabled" && <Badge tone="danger">Disabled</Badge>}
      <Badge tone={role === "member" ? "neutral" : "info"}>
        {id === OWNER_ID ? "Owner" : humanizeName(role)}
      </Badge>
      {/* Users manage their own account on the Account page, and only the owner can change the owner's. */}
      {!isMe && id !== OWNER_ID && <PersonMenu person={person} />}
    </Row>
  );
}

function PersonMenu({ person }: { person: Person }) {
  const { id, name, status } = person;
  const [dialog, setDialog] = useState<"edit" | "reset" | "keys" | "disable" | "remove" | null>(null);
  const closeDialog = () => setDialog(null);
  const disable = useApiMutation((disabled: boolean) => updateUser(id, { disabled }), {
    invalidates: USER_SCOPES,
  });
  const remove = useApiMutation(() => api.DELETE("/api/v1/people/{person}", buildUserParams(id)), {
    invalidates: [...USER_SCOPES, "reviews"],
  });
  const openReviewCount = useQuery({
    queryKey: ["reviews", "marked by", id],
    queryFn: () => unwrap(api.GET("/api/v1/reviews", { params: { query: { marked_by: id, limit: 200 } } })),
    enabled: dialog === "remove",
  }).data?.length;
  const reviewWarning = openReviewCount
    ? ` So will ${formatCount(openReviewCount, "marked answer")} still waiting under Review.`
    : "";
  return (
    <>
      <Menu
        trigger={
          <IconButton label={`Options for ${name}`}>
            <Ellipsis />
          </IconButton>
        }
      >
        <MenuItem onSelect={() => setDialog("edit")}>
          <Pencil /> Edit role and groups
        </MenuItem>
        {status === "disabled" ? (
          <MenuItem onSelect={() => disable.mutate(false)}>
            <UserCheck /> Enable
          </MenuItem>
        ) : (
          <>
            <MenuItem onSelect={() => setDialog("reset")}>
              <Link2 /> {status === "invited" ? "Make a new link" : "Reset password"}
            </MenuItem>
            <MenuItem onSelect={() => setDialog("keys")}>
              <KeyRound /> Sign-ins and tokens
            </MenuItem>
            <MenuItem onSelect={() => setDialog("disable")}>
              <UserX /> Disable
            </MenuItem>
          </>
        )}
        <MenuItem onSelect={() => setDialog("remove")}>
          <Trash2 /> Remove
        </MenuItem>
      </Menu>
      {dialog === "edit" && <EditDialog person={person} onClose={closeDialog} />}
      {dialog === "reset" && <ResetDialog person={person} onClose={closeDialog} />}
      <Dialog open={dialog === "keys"} onOpenChange={closeDialog}>
        <DialogContent title={name} className="max-w-2xl">
          <Section title="Sign-ins">
            <SignIns person={id} />
          </Section>
          <Section title="API tokens">
            <Tokens person={id} />
          </Section>
        </DialogContent>
      </Dialog>
      <ConfirmDialog
        open={dialog === "disable"}
        onOpenChange={closeDialog}
        title={`Disable ${name}?`}
        description="They are signed out, their tokens end, and their scheduled digests pause. Their conversations and files are kept, and you can enable them again."
        confirmLabel="Disable"
        onConfirm={() => disable.mutate(true)}
      />
      <ConfirmDialog
        open={dialog === "remove"}
        onOpenChange={closeDialog}
        title={`Remove ${name}?`}
        description={`Their account, conversations, memories and private files will be deleted for good.${reviewWarning} What they shared and the usage counts stay. To keep it all, disable them instead.`}
        confirmLabel="Remove"
        onConfirm={() => remove.mutate()}
      />
    </>
  );
}
