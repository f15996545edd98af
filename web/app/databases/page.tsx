export { Databases as default } from "@/features/databases/databases";

export const metadata = { title: "Databases" };
