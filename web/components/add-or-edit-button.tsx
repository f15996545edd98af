import { Pencil, Plus } from "lucide-react";
import type { ComponentProps } from "react";

import { Button, IconButton } from "@/components/ui/button";

/** A dialog trigger: an edit button if `existingName` is set, otherwise an "Add `noun`" button. */
export function AddOrEditButton({
  noun,
  existingName,
  ...props
}: ComponentProps<typeof Button> & { noun: string; existingName?: string }) {
  return existingName === undefined ? (
    <Button variant="outline" {...props}>
      <Plus /> Add {noun}
    </Button>
  ) : (
    <IconButton label={`Edit ${existingName}`} {...props}>
      <Pencil />
    </IconButton>
  );
}
