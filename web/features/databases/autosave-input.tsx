import { Check, LoaderCircle } from "lucide-react";
import { type ComponentProps, useState } from "react";

import { Input } from "@/components/ui/input";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { cn } from "@/lib/utils";

import { SOURCE_SCOPES } from "./queries";

type Props = ComponentProps<"input"> & { saved: string; save: (text: string) => Promise<unknown> };

/** Saves on Enter and on blur. Escape restores `saved`. */
export function AutosaveInput({ saved, save, className, ...props }: Props) {
  const [draft, setDraft] = useState<string | null>(null);
  // Errors also raise a toast, because the blur may have unmounted this input.
  const mutation = useApiMutation(save, { invalidates: SOURCE_SCOPES });
  function editDraft(text: string | null) {
    setDraft(text);
    mutation.reset();
  }
  function commitDraft() {
    if (draft !== null && mutation.isIdle && draft.trim() !== saved)
      mutation.mutate(draft.trim(), { onSuccess: () => setDraft(null) });
  }
  return (
    <div className="relative">
      <Input
        {...props}
        className={cn("pr-8", className, mutation.isError && "border-destructive")}
        value={draft ?? saved}
        aria-invalid={mutation.isError}
        onChange={({ target }) => editDraft(target.value)}
        onBlur={commitDraft}
        onKeyDown={({ key }) => (key === "Enter" ? commitDraft() : key === "Escape" && editDraft(null))}
      />
      <span role="status" className="absolute top-2.5 right-2.5 [&_svg]:size-4">
        {mutation.isPending && <LoaderCircle className="animate-spin text-muted-foreground" />}
        {mutation.isSuccess && (
          <>
            <Check className="text-success" />
            <span className="sr-only">Saved</span>
          </>
        )}
      </span>
      {mutation.error && (
        <p className="mt-1 text-xs text-destructive wrap-anywhere">Not saved. {mutation.error.message}</p>
      )}
    </div>
  );
}
