export { Board as default } from "@/features/board/board";

export const metadata = { title: "Board" };
