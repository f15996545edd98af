export { Schedules as default } from "@/features/schedules/schedules";

export const metadata = { title: "Schedules" };
