export { Approvals as default } from "@/features/approvals/approvals";

export const metadata = { title: "Approvals" };
