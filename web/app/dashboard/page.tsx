export { Dashboard as default } from "@/features/dashboard/dashboard";

export const metadata = { title: "Dashboard" };
