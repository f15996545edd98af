"use client";

import * as Primitive from "@radix-ui/react-dropdown-menu";
import { Check } from "lucide-react";
import type { ComponentProps, ReactElement, ReactNode } from "react";

const ITEM =
  "flex cursor-pointer items-center gap-2 rounded-md px-2 py-1.5 outline-none data-disabled:opacity-50 data-highlighted:bg-accent [&_svg]:size-4 [&_svg]:shrink-0";

type Props = { trigger: ReactElement; align?: "start" | "end"; children: ReactNode };

export function Menu({ trigger, align = "end", children }: Props) {
  return (
    <Primitive.Root modal={false}>
      <Primitive.Trigger asChild>{trigger}</Primitive.Trigger>
      <Primitive.Portal>
        <Primitive.Content
          align={align}
          sideOffset={4}
          collisionPadding={8}
          className="z-50 max-h-[min(26rem,var(--radix-dropdown-menu-content-available-height))] max-w-80 min-w-44 overflow-y-auto rounded-xl border bg-card p-1 shadow-lg outline-none"
        >
          {children}
        </Primitive.Content>
      </Primitive.Portal>
    </Primitive.Root>
  );
}

export function MenuItem(props: ComponentProps<typeof Primitive.Item>) {
  return <Primitive.Item className={ITEM} {...props} />;
}

export function MenuLabel({ children }: { children: ReactNode }) {
  return (
    <Primitive.Label className="px-2 pt-2 pb-1 text-xs text-muted-foreground">{children}</Primitive.Label>
  );
}

const checkIndicator = (
  <span className="ml-auto w-4 shrink-0 text-primary">
    <Primitive.ItemIndicator>
      <Check />
    </Primitive.ItemIndicator>
  </span>
);

export const MenuRadioGroup = Primitive.RadioGroup;

export function MenuRadioItem({ children, ...props }: ComponentProps<typeof Primitive.RadioItem>) {
  return (
    <Primitive.RadioItem className={ITEM} {...props}>
      {children}
      {checkIndicator}
    </Primitive.RadioItem>
  );
}

/** Keeps the menu open, so that several items can be checked. */
export function MenuCheckboxItem({ children, ...props }: ComponentProps<typeof Primitive.CheckboxItem>) {
  return (
    <Primitive.CheckboxItem className={ITEM} onSelect={(event) => event.preventDefault()} {...props}>
      {children}
      {checkIndicator}
    </Primitive.CheckboxItem>
  );
}
