import { Copy } from "lucide-react";
import { toast } from "sonner";

import { IconButton } from "@/components/ui/button";

export function CopyButton({ text, ...button }: { label: string; text: string; autoFocus?: boolean }) {
  async function copyText() {
    try {
      await navigator.clipboard.writeText(text);
      toast.success("Copied");
    } catch {
      toast.error("The browser does not let this page copy. Select the text instead.");
    }
  }
  return (
    <IconButton {...button} onClick={copyText}>
      <Copy />
    </IconButton>
  );
}

/** A command, link or secret with a copy button. */
export function CopyableText({ subject, ...button }: { subject: string; text: string; autoFocus?: boolean }) {
  return (
    <div className="flex items-start gap-2 rounded-xl border bg-muted p-1.5 pl-3.5">
      <code className="min-w-0 flex-1 py-1.5 text-[13px] whitespace-pre-wrap wrap-anywhere select-all">
        {button.text}
      </code>
      <CopyButton label={`Copy ${subject}`} {...button} />
    </div>
  );
}
