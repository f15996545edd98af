import Link from "next/link";

import { Page } from "@/components/page";
import { EmptyState } from "@/components/states";
import { Button } from "@/components/ui/button";

export default function NotFound() {
  return (
    <Page title="Not found">
      <EmptyState title="There is no page at this address">
        <Button asChild>
          <Link href="/">Go to the chat</Link>
        </Button>
      </EmptyState>
    </Page>
  );
}
