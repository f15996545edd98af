import { Eye, EyeOff } from "lucide-react";
import { useState } from "react";

import { Button } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { useApiMutation } from "@/lib/api/use-api-mutation";

import { SOURCE_SCOPES } from "./queries";

type Props = {
  name: string;
  hidden: boolean;
  hiddenOverride?: boolean | null;
  save: (hidden: boolean | null) => Promise<unknown>;
};

export function HideButton({ name, hidden, hiddenOverride, save }: Props) {
  const [isConfirming, setConfirming] = useState(false);
  const mutation = useApiMutation(save, { invalidates: SOURCE_SCOPES });
  return (
    <>
      <Button
        variant="ghost"
        size="sm"
        className="w-22"
        aria-label={hidden ? `Hidden: show ${name}` : `Visible: hide ${name}`}
        busy={mutation.isPending}
        onClick={() => (hidden ? setConfirming(true) : mutation.mutate(true))}
      >
        {hidden ? <EyeOff className="text-warning" /> : <Eye />}
        {hidden ? <span className="text-warning">Hidden</span> : "Visible"}
      </Button>
      <ConfirmDialog
        open={isConfirming}
        onOpenChange={setConfirming}
        title={`Show ${name}?`}
        description={
          hiddenOverride
            ? "Everyone who asks questions will be able to read it, and so will the model."
            : "It is hidden by default, because it is new, looks like a secret or draws on something hidden. Everyone who asks questions would be able to read it."
        }
        confirmLabel="Show"
        // `null` clears the admin's override. The default rule then applies, and may still hide it.
        onConfirm={() => mutation.mutate(hiddenOverride ? null : false)}
      />
    </>
  );
}
