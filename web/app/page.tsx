export { Chat as default } from "@/features/chat/chat";
