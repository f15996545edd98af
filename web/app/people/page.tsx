export { People as default } from "@/features/people/people";

export const metadata = { title: "People" };
