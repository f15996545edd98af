import { useQuery } from "@tanstack/react-query";

import { RelativeTime } from "@/components/rows";
import { api, unwrap } from "@/lib/api/client";
import { formatCount } from "@/lib/format";

const LIMIT = 200;

/** Reports open reviews that were deleted with their conversation, without their text. */
export function DeletedReviews() {
  const { data: reviews } = useQuery({
    queryKey: ["reviews", "deleted"],
    queryFn: () => unwrap(api.GET("/api/v1/deleted-reviews", { params: { query: { limit: LIMIT } } })),
  });
  if (!reviews?.length) return null;
  return (
    <details className="rounded-xl border bg-card px-4 py-3 text-muted-foreground">
      <summary>
        Deleted before review in the last 30 days: {formatCount(reviews.length, "marked answer")}
        {reviews.length === LIMIT && " or more"}
      </summary>
      <ul className="mt-2 grid gap-1 text-[13px] wrap-anywhere">
        {reviews.map(({ verdict, marked_by_name, deleted_at }, index) => (
          <li key={index}>
            Marked {verdict} by {marked_by_name}. Its conversation was deleted{" "}
            <RelativeTime timestamp={deleted_at} />.
          </li>
        ))}
      </ul>
    </details>
  );
}
