import { useQuery } from "@tanstack/react-query";
import { Pin } from "lucide-react";
import { useRouter } from "next/navigation";
import { toast } from "sonner";

import { IconButton } from "@/components/ui/button";
import { api, type Schemas } from "@/lib/api/client";

import { buildPinParams, pinsQuery, useBoardMutation } from "./queries";

type Props = {
  query: Schemas["Query"];
  /** The question that exactly this query answers. Without one, the title is the query's explanation. */
  question?: string;
};

export function PinButton({ query: { source, sql, chart, reading }, question }: Props) {
  const title = question || reading || sql;
  const router = useRouter();
  const mutation = useBoardMutation();
  const pin = useQuery(pinsQuery).data?.find(
    (candidate) => candidate.source === source && candidate.sql === sql,
  );
  function togglePin() {
    if (mutation.isPending) return;
    if (pin) return mutation.mutate(() => api.DELETE("/api/v1/pins/{pin_id}", buildPinParams(pin.id)));
    mutation.mutate(
      () => api.POST("/api/v1/pins", { body: { title: title.slice(0, 500), source, sql, chart, width: 6 } }),
      {
        onSuccess: () =>
          toast.success("Pinned to your board", {
            action: { label: "Open", onClick: () => router.push("/board/") },
          }),
      },
    );
  }
  return (
    <IconButton label="Pin to board" aria-pressed={pin !== undefined} onClick={togglePin}>
      <Pin className={pin && "fill-primary text-primary"} />
    </IconButton>
  );
}
