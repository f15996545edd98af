export { Reports as default } from "@/features/reports/reports";

export const metadata = { title: "Reports" };
