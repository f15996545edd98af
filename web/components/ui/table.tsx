import type { ComponentProps } from "react";

import { cn } from "@/lib/utils";

/** Styles its plain `thead`, `tr`, `th` and `td` descendants, and scrolls horizontally on narrow screens. */
export function Table({ label, className, ...props }: ComponentProps<"table"> & { label: string }) {
  return (
    <div
      role="group"
      aria-label={label}
      tabIndex={0}
      className="relative overflow-x-auto rounded-xl border bg-card"
    >
      <table
        className={cn(
          "w-full text-left [&_tbody_tr]:border-t [&_td]:px-3 [&_td]:py-2 [&_th]:px-3 [&_th]:py-2 [&_th]:font-medium",
          "[&_thead]:bg-muted [&_thead]:text-xs [&_thead]:whitespace-nowrap [&_thead]:text-muted-foreground",
          className,
        )}
        {...props}
      />
    </div>
  );
}
