export { Documents as default } from "@/features/documents/documents";

export const metadata = { title: "Documents" };
