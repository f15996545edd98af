import { cloneElement, type ComponentProps, type ReactElement, type ReactNode, useId } from "react";

import { cn } from "@/lib/utils";

// Phones zoom in on a field whose text is under 16 px.
const CONTROL =
  "w-full min-w-0 rounded-lg border border-input bg-card px-3 text-base placeholder:text-muted-foreground disabled:opacity-50 md:text-sm";

export function Input({ className, ...props }: ComponentProps<"input">) {
  return <input className={cn(CONTROL, "h-9", className)} {...props} />;
}

/** Avoids `type="email"`, which rejects or rewrites non-ASCII addresses. */
export function EmailInput(props: ComponentProps<"input">) {
  return <Input name="email" inputMode="email" autoCapitalize="off" spellCheck={false} required {...props} />;
}

export function Textarea({ className, ...props }: ComponentProps<"textarea">) {
  return <textarea className={cn(CONTROL, "field-sizing-content min-h-20 py-2", className)} {...props} />;
}

export function Select({ className, ...props }: ComponentProps<"select">) {
  return <select className={cn(CONTROL, "h-9 px-2", className)} {...props} />;
}

export function Checkbox({ children, className, ...props }: ComponentProps<"input">) {
  return (
    <label className={cn("flex items-center gap-2", className)}>
      <input type="checkbox" className="size-4 shrink-0" {...props} />
      {children}
    </label>
  );
}

export function Fieldset({ legend, children, ...props }: ComponentProps<"fieldset"> & { legend: string }) {
  return (
    <fieldset className="grid min-w-0 gap-2" {...props}>
      <legend className="mb-2 font-medium">{legend}</legend>
      {children}
    </fieldset>
  );
}

type FieldProps = {
  label: string;
  hint?: ReactNode;
  className?: string;
  children: ReactElement<{ id?: string; "aria-describedby"?: string }>;
};

/** A label and a hint around one control. */
export function Field({ label, hint, className, children }: FieldProps) {
  const id = useId();
  return (
    <div className={cn("grid content-start gap-1.5", className)}>
      <label htmlFor={id} className="font-medium">
        {label}
      </label>
      {cloneElement(children, { id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="text-xs text-muted-foreground">
          {hint}
        </p>
      )}
    </div>
  );
}
