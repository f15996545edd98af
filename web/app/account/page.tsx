export { Account as default } from "@/features/account/account";

export const metadata = { title: "Account" };
