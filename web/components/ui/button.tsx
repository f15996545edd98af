import { Slot } from "@radix-ui/react-slot";
import { cva, type VariantProps } from "class-variance-authority";
import { LoaderCircle } from "lucide-react";
import type { ComponentProps } from "react";

import { cn } from "@/lib/utils";

const styles = cva(
  "inline-flex shrink-0 items-center justify-center gap-1.5 rounded-lg text-sm font-medium whitespace-nowrap disabled:opacity-50 [&_svg]:size-4 [&_svg]:shrink-0",
  {
    variants: {
      variant: {
        default: "bg-primary text-primary-foreground hover:bg-primary/90",
        outline: "border bg-card shadow-xs hover:bg-muted",
        ghost:
          "text-muted-foreground hover:bg-accent hover:text-foreground aria-pressed:bg-accent aria-pressed:text-foreground",
        destructive: "bg-destructive text-background hover:bg-destructive/90",
      },
      size: { default: "h-9 px-3.5", sm: "h-8 px-2.5 text-[13px]", icon: "size-8" },
    },
    defaultVariants: { variant: "default", size: "default" },
  },
);

type Props = ComponentProps<"button"> & VariantProps<typeof styles> & { asChild?: boolean; busy?: boolean };

export function Button({ variant, size, className, asChild, busy, disabled, children, ...props }: Props) {
  const shared = { className: cn(styles({ variant, size }), className), ...props };
  if (asChild) return <Slot {...shared}>{children}</Slot>;
  return (
    <button type="button" disabled={disabled || busy} {...shared}>
      {busy && <LoaderCircle className="animate-spin [&+svg]:hidden" />}
      {children}
    </button>
  );
}

/** An icon-only button. `label` is its accessible name and tooltip. */
export function IconButton({ label, ...props }: Props & { label: string }) {
  return <Button variant="ghost" size="icon" aria-label={label} title={label} {...props} />;
}
