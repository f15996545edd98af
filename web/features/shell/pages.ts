import {
  CalendarClock,
  ChartColumn,
  Database,
  FileChartColumn,
  Files,
  Inbox,
  ListChecks,
  Pin,
  Settings,
  Users,
} from "lucide-react";

export const PAGES = [
  { name: "board", icon: Pin },
  { name: "schedules", icon: CalendarClock },
  { name: "reports", icon: FileChartColumn },
  { name: "approvals", icon: Inbox },
  { name: "documents", icon: Files },
  { name: "databases", icon: Database },
  { name: "review", icon: ListChecks, adminOnly: true },
  { name: "dashboard", icon: ChartColumn, adminOnly: true },
  { name: "people", icon: Users, adminOnly: true },
  { name: "settings", icon: Settings },
];
