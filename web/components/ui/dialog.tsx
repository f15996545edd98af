"use client";

import * as Primitive from "@radix-ui/react-dialog";
import { X } from "lucide-react";
import { createContext, type ReactNode, type RefObject, use, useEffect, useRef, useState } from "react";

import { cn } from "@/lib/utils";

import { Button, IconButton } from "./button";

export const Dialog = Primitive.Root;
export const DialogTrigger = Primitive.Trigger;
export const DialogClose = Primitive.Close;

const PLACEMENTS = {
  center:
    "top-1/2 left-1/2 max-h-[calc(100dvh-2rem)] w-[calc(100%-1.5rem)] max-w-lg -translate-1/2 rounded-2xl border",
  left: "inset-y-0 left-0 w-80 max-w-[85%] border-r",
  right: "inset-y-0 right-0 w-full max-w-lg border-l",
};

// A ref, because state would be one render stale when Escape follows a keystroke.
const UnsavedContext = createContext<RefObject<boolean> | null>(null);

/** While `isUnsaved`, the enclosing dialog asks for confirmation before closing. A no-op outside a dialog. */
export function useUnsavedChanges(isUnsaved: boolean) {
  const unsaved = use(UnsavedContext);
  useEffect(() => {
    if (!isUnsaved || !unsaved) return;
    unsaved.current = true;
    return () => void (unsaved.current = false);
  }, [isUnsaved, unsaved]);
}

type Props = {
  title: string;
  description?: ReactNode;
  placement?: keyof typeof PLACEMENTS;
  className?: string;
  children: ReactNode;
};

export function DialogContent({ title, description, placement = "center", className, children }: Props) {
  // Radix restores focus only to a DialogTrigger, and many dialogs are opened by state.
  const opener = useRef<Element | null>(null);
  const discardButton = useRef<HTMLButtonElement>(null);
  const unsaved = useRef(false);
  const [isConfirming, setConfirming] = useState(false);
  function confirmDismissal(event: { preventDefault: () => void }) {
    if (!unsaved.current) return;
    event.preventDefault();
    setConfirming(true);
  }
  return (
    <Primitive.Portal>
      <Primitive.Overlay className="fixed inset-0 z-50 bg-black/45" />
      <Primitive.Content
        {...(description ? {} : { "aria-describedby": undefined })}
        onOpenAutoFocus={(event) => {
          opener.current = document.activeElement;
          // Side panels do not autofocus their first field, which would open a phone's virtual keyboard.
          if (placement === "center") return;
          event.preventDefault();
          (event.target as HTMLElement).focus();
        }}
        onEscapeKeyDown={confirmDismissal}
        onPointerDownOutside={confirmDismissal}
        onCloseAutoFocus={() => opener.current instanceof HTMLElement && opener.current.focus()}
        className={cn(
          "fixed z-50 flex flex-col gap-4 overflow-y-auto bg-background p-5 shadow-2xl outline-none",
          PLACEMENTS[placement],
          className,
        )}
      >
        <div className="grid gap-1 pr-8 wrap-anywhere">
          <Primitive.Title className="text-base font-semibold">{title}</Primitive.Title>
          {description && (
            <Primitive.Description className="text-muted-foreground">{description}</Primitive.Description>
          )}
        </div>
        <UnsavedContext value={unsaved}>{children}</UnsavedContext>
        <Primitive.Close asChild onClick={confirmDismissal}>
          <IconButton label="Close" className="absolute top-4 right-4">
            <X />
          </IconButton>
        </Primitive.Close>
        <Primitive.Close ref={discardButton} hidden />
        {isConfirming && (
          <ConfirmDialog
            open
            onOpenChange={setConfirming}
            title="Discard your changes?"
            description="What you entered has not been saved."
            confirmLabel="Discard"
            onConfirm={() => discardButton.current?.click()}
          />
        )}
      </Primitive.Content>
    </Primitive.Portal>
  );
}

export function DialogFooter({ children }: { children: ReactNode }) {
  return <div className="flex flex-wrap justify-end gap-2">{children}</div>;
}

type ConfirmDialogProps = Primitive.DialogProps & {
  title: string;
  description: string;
  confirmLabel: string;
  onConfirm: () => void;
};

/** Confirms a destructive operation. Pass the trigger button as `children`, or control it with `open`. */
export function ConfirmDialog({
  title,
  description,
  confirmLabel,
  onConfirm,
  children,
  ...state
}: ConfirmDialogProps) {
  return (
    <Dialog {...state}>
      {children && <DialogTrigger asChild>{children}</DialogTrigger>}
      <DialogContent title={title} description={description} className="max-w-md">
        <DialogFooter>
          <DialogClose asChild>
            <Button variant="outline">Cancel</Button>
          </DialogClose>
          <DialogClose asChild>
            <Button variant="destructive" onClick={onConfirm}>
              {confirmLabel}
            </Button>
          </DialogClose>
        </DialogFooter>
      </DialogContent>
    </Dialog>
  );
}
