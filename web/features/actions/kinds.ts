import { CalendarClock, Database, File, type LucideIcon, Mail, Webhook, Zap } from "lucide-react";

import { humanizeName } from "@/lib/format";

type KindStyle = { label: string; icon: LucideIcon };

const KIND_STYLES: Record<string, KindStyle> = {
  email: { label: "Emails", icon: Mail },
  webhook: { label: "Webhook posts", icon: Webhook },
  file: { label: "Saved files", icon: File },
  database_write: { label: "Database changes", icon: Database },
  schedule: { label: "Schedules and alerts", icon: CalendarClock },
};

export const getKindStyle = (kind: string): KindStyle =>
  KIND_STYLES[kind] ?? { label: humanizeName(kind), icon: Zap };
