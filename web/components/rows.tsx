import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import { type LucideIcon, Trash2 } from "lucide-react";
import type { ReactNode } from "react";

import { Button, IconButton } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import type { QueryScope } from "@/lib/api/query-keys";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { formatDateTime, formatRelativeTime } from "@/lib/format";

/** A list whose rows wrap on narrow screens, where a table would scroll. */
export function Rows({ children }: { children: ReactNode }) {
  return <ul className="min-w-0 divide-y rounded-xl border bg-card">{children}</ul>;
}

type RowProps = { leading?: ReactNode; title: ReactNode; detail?: ReactNode; children?: ReactNode };

/** `children` are the trailing badges and buttons. */
export function Row({ leading, title, detail, children }: RowProps) {
  return (
    <li className="flex items-center gap-3 px-4 py-3 [&>svg]:size-4 [&>svg]:shrink-0">
      {leading}
      <div className="flex min-w-0 flex-1 flex-wrap items-center gap-x-4 gap-y-1.5">
        <div className="grid min-w-0 flex-1 basis-40 gap-0.5 wrap-anywhere">
          <div className="font-medium">{title}</div>
          {detail && <div className="text-[13px] text-muted-foreground">{detail}</div>}
        </div>
        {children && <div className="flex flex-wrap items-center gap-2">{children}</div>}
      </div>
    </li>
  );
}

export function RelativeTime({ timestamp }: { timestamp: string }) {
  return (
    <time dateTime={timestamp} title={formatDateTime(timestamp)}>
      {formatRelativeTime(timestamp)}
    </time>
  );
}

type PaginatedQuery = Pick<UseInfiniteQueryResult, "hasNextPage" | "isFetchingNextPage"> & {
  fetchNextPage: () => unknown;
};

export function ShowOlderButton({ query }: { query: PaginatedQuery }) {
  if (!query.hasNextPage) return null;
  return (
    <Button
      variant="outline"
      className="self-center"
      busy={query.isFetchingNextPage}
      onClick={() => query.fetchNextPage()}
    >
      Show older
    </Button>
  );
}

type RemoveProps = {
  /** The object of the title "Remove …?" */
  subject: string;
  verb?: string;
  icon?: LucideIcon;
  warning: string;
  onRemove: () => Promise<unknown>;
  invalidates: QueryScope[];
};

export function RemoveButton({
  subject,
  verb = "Remove",
  icon: Icon = Trash2,
  warning,
  onRemove,
  invalidates,
}: RemoveProps) {
  const deleteMutation = useApiMutation(onRemove, { invalidates });
  return (
    <ConfirmDialog
      title={`${verb} ${subject}?`}
      description={warning}
      confirmLabel={verb}
      onConfirm={() => deleteMutation.mutate()}
    >
      <IconButton label={`${verb} ${subject}`} busy={deleteMutation.isPending}>
        <Icon />
      </IconButton>
    </ConfirmDialog>
  );
}
