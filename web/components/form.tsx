import { type ComponentProps, type ReactElement, type ReactNode, useState } from "react";

import { ErrorAlert } from "@/components/states";
import { Button } from "@/components/ui/button";
import {
  Dialog,
  DialogContent,
  DialogFooter,
  DialogTrigger,
  useUnsavedChanges,
} from "@/components/ui/dialog";
import type { QueryScope } from "@/lib/api/query-keys";
import { useApiMutation } from "@/lib/api/use-api-mutation";
import { labelFieldErrors, rejectBlankFields } from "@/lib/form-errors";
import { createFieldGetter, type FieldGetter } from "@/lib/form-values";

type FormProps<Result> = {
  onSubmit: (getField: FieldGetter) => Promise<Result>;
  invalidates?: QueryScope[];
  submitLabel?: string;
  disabled?: boolean;
  /** Rendered before the submit button. */
  buttons?: ReactNode;
  onSuccess?: (result: Result) => void;
  onEdit?: () => void;
  children: ReactNode;
};

/** Shows a submission error below the fields and keeps their values. */
export function Form<Result>({
  onSubmit,
  invalidates,
  submitLabel = "Save",
  disabled,
  buttons,
  onSuccess,
  onEdit,
  children,
}: FormProps<Result>) {
  const [isEdited, setEdited] = useState(false);
  useUnsavedChanges(isEdited);
  async function submitForm(form: HTMLFormElement) {
    rejectBlankFields(form);
    try {
      return await onSubmit(createFieldGetter(form));
    } catch (error) {
      if (error instanceof Error) error.message = labelFieldErrors(error.message, form);
      throw error;
    }
  }
  const change = useApiMutation(submitForm, { invalidates, inline: true });
  return (
    <form
      className="flex min-w-0 flex-col gap-4"
      onChange={() => {
        if (change.error) change.reset();
        setEdited(true);
        onEdit?.();
      }}
      onSubmit={(event) => {
        event.preventDefault();
        change.mutate(event.currentTarget, {
          onSuccess: (result) => {
            setEdited(false);
            onSuccess?.(result);
          },
        });
      }}
    >
      {children}
      {change.error && <ErrorAlert error={change.error} />}
      <DialogFooter>
        {buttons}
        <Button type="submit" busy={change.isPending} disabled={disabled}>
          {submitLabel}
        </Button>
      </DialogFooter>
    </form>
  );
}

type ContentProps<Result> = Omit<FormProps<Result>, "onDone"> & {
  /** Replaces the form after a successful submit, for a result that is shown only once. */
  renderResult?: (result: Result) => ReactNode;
};

type FormDialogProps<Result> = ContentProps<Result> &
  Pick<ComponentProps<typeof DialogContent>, "title" | "description" | "className"> &
  ({ trigger: ReactElement; onClose?: never } | { trigger?: never; onClose: () => void });

/** Opened by `trigger`. Without `trigger`, it is open while mounted. */
export function FormDialog<Result>(props: FormDialogProps<Result>) {
  const { trigger, onClose, title, description, className, ...content } = props;
  const [open, setOpen] = useState(!trigger);
  const change = onClose ?? setOpen;
  return (
    <Dialog open={open} onOpenChange={change}>
      {trigger && <DialogTrigger asChild>{trigger}</DialogTrigger>}
      <DialogContent title={title} description={description} className={className}>
        <FormDialogContent {...content} onClose={() => change(false)} />
      </DialogContent>
    </Dialog>
  );
}

function FormDialogContent<Result>({
  renderResult,
  onClose,
  ...form
}: ContentProps<Result> & { onClose: () => void }) {
  const [resultView, setResultView] = useState<ReactNode>();
  if (!resultView)
    return (
      <Form
        {...form}
        onSuccess={(result) => (renderResult ? setResultView(renderResult(result)) : onClose())}
      />
    );
  return (
    <>
      {resultView}
      <DialogFooter>
        <Button variant="outline" onClick={onClose}>
          Done
        </Button>
      </DialogFooter>
    </>
  );
}
