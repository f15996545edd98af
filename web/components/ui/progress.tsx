import { cn } from "@/lib/utils";

/** `value` is from 0 to 1, or undefined for indeterminate progress. */
export function Progress({ value, label, className }: { value?: number; label: string; className?: string }) {
  const percent = value === undefined ? undefined : Math.round(value * 100);
  return (
    <div
      role="progressbar"
      aria-label={label}
      aria-valuenow={percent}
      className={cn("h-1.5 overflow-hidden rounded-full bg-accent", className)}
    >
      <div
        className={cn(
          "h-full rounded-full bg-primary transition-[width]",
          percent === undefined && "animate-pulse",
        )}
        style={{ width: `${percent ?? 100}%` }}
      />
    </div>
  );
}
