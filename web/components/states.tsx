import type { UseQueryResult } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { isForbiddenOrNotFound } from "@/lib/api/client";

type EmptyStateProps = { icon?: LucideIcon; title: string; description?: ReactNode; children?: ReactNode };

export function EmptyState({ icon: Icon, title, description, children }: EmptyStateProps) {
  return (
    <div className="flex flex-col items-center gap-1 rounded-xl border border-dashed px-6 py-12 text-center">
      {Icon && <Icon className="mb-2 size-10 rounded-xl bg-muted p-2.5 text-muted-foreground" />}
      <p className="font-medium">{title}</p>
      {description && <p className="max-w-md text-muted-foreground">{description}</p>}
      {children && <div className="mt-3 flex flex-wrap justify-center gap-2">{children}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <div role="status" aria-label="Loading" className="grid animate-pulse gap-3 py-2">
      {["w-2/5", "w-full", "w-4/5"].map((width) => (
        <div key={width} className={`h-5 rounded-md bg-accent ${width}`} />
      ))}
    </div>
  );
}

export function ErrorAlert({ error, retry }: { error: Error; retry?: () => unknown }) {
  return (
    <Alert tone="danger">
      <p className="whitespace-pre-wrap">{error.message}</p>
      {retry && (
        <Button variant="outline" size="sm" className="mt-2" onClick={() => retry()}>
          Try again
        </Button>
      )}
    </Alert>
  );
}

type QueryBoundaryProps<T> = {
  query: Pick<UseQueryResult<T>, "data" | "error"> & { refetch: () => unknown };
  /** Rendered instead of `children` when `data` is an empty array. */
  empty?: ReactNode;
  children: (data: T) => ReactNode;
};

/** Renders a query's loading, error or empty state, and otherwise `children(data)`. */
export function QueryBoundary<T>({ query, empty, children }: QueryBoundaryProps<T>) {
  if (query.data === undefined || isForbiddenOrNotFound(query.error))
    return query.error ? <ErrorAlert error={query.error} retry={query.refetch} /> : <Loading />;
  return empty && Array.isArray(query.data) && !query.data.length ? empty : children(query.data);
}
