export { Review as default } from "@/features/review/review";

export const metadata = { title: "Review" };
