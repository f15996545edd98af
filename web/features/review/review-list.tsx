import { ListChecks } from "lucide-react";
import { useState } from "react";

import { ShowOlderButton } from "@/components/rows";
import { EmptyState, QueryBoundary } from "@/components/states";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { PAGE_SIZE, usePaginatedQuery } from "@/lib/api/use-paginated-query";

import { CorrectionDialog } from "./correction-dialog";
import { DeletedReviews } from "./deleted-reviews";
import { MarkedAnswer } from "./marked-answer";

export function ReviewList({ closed }: { closed: boolean }) {
  // State lives here because saving unmounts the review's card.
  const [correcting, setCorrecting] = useState<Schemas["Review"] | null>(null);
  const list = usePaginatedQuery<Schemas["Review"]>(["reviews", closed], (previousRows) =>
    unwrap(
      api.GET("/api/v1/reviews", {
        params: { query: { closed, offset: previousRows.length, limit: PAGE_SIZE } },
      }),
    ),
  );
  return (
    <>
      <QueryBoundary
        query={list}
        empty={
          <EmptyState
            icon={ListChecks}
            title={closed ? "Nothing has been reviewed yet" : "Nothing to review"}
            description={
              !closed && "When someone marks an answer right or wrong in the chat, it appears here."
            }
          />
        }
      >
        {(reviews) =>
          reviews.map((review) => (
            <MarkedAnswer key={review.turn_id} review={review} onCorrect={() => setCorrecting(review)} />
          ))
        }
      </QueryBoundary>
      <ShowOlderButton query={list} />
      {!closed && <DeletedReviews />}
      {correcting && <CorrectionDialog review={correcting} onClose={() => setCorrecting(null)} />}
    </>
  );
}
