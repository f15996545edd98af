export { Settings as default } from "@/features/settings/settings";

export const metadata = { title: "Settings" };
