import { Download } from "lucide-react";

import { Button } from "@/components/ui/button";

export function DownloadLink({ href, label, children }: { href: string; label?: string; children: string }) {
  return (
    <Button variant="outline" size="sm" className="max-w-full self-start" asChild>
      <a href={href} download aria-label={label}>
        <Download /> <span className="truncate">{children}</span>
      </a>
    </Button>
  );
}
