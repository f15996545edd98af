import {
  Ban,
  CircleAlert,
  CircleCheck,
  CircleHelp,
  CircleStop,
  Clock,
  type LucideIcon,
  SearchX,
  TriangleAlert,
} from "lucide-react";

import { Badge, type Tone } from "@/components/ui/badge";
import type { Schemas } from "@/lib/api/client";

type Status = Schemas["Answer"]["status"];

export const STATUSES: Record<Status, { label: string; tone: Tone; icon: LucideIcon }> = {
  answered: { label: "Answered", tone: "success", icon: CircleCheck },
  unsure: { label: "Not sure", tone: "warning", icon: TriangleAlert },
  not_found: { label: "Not found", tone: "neutral", icon: SearchX },
  needs_clarification: { label: "Needs a detail", tone: "info", icon: CircleHelp },
  awaiting_approval: { label: "Awaiting approval", tone: "info", icon: Clock },
  blocked: { label: "Refused", tone: "danger", icon: Ban },
  cancelled: { label: "Stopped", tone: "neutral", icon: CircleStop },
  failed: { label: "Failed", tone: "danger", icon: CircleAlert },
};

export function AnswerStatus({ status }: { status: Status }) {
  const { label, tone, icon: Icon } = STATUSES[status];
  return (
    <Badge tone={tone}>
      <Icon /> {label}
    </Badge>
  );
}
