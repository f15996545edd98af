import { FormDialog } from "@/components/form";
import { Field, Input } from "@/components/ui/input";
import type { QueryScope } from "@/lib/api/query-keys";

type Props = {
  name: string;
  rename: (name: string) => Promise<unknown>;
  invalidates: QueryScope[];
  onClose: () => void;
};

export function RenameDialog({ name, rename, ...dialog }: Props) {
  return (
    <FormDialog
      title="Rename"
      submitLabel="Rename"
      onSubmit={(getField) => rename(getField("name").trim())}
      {...dialog}
    >
      <Field label="Name">
        <Input name="name" defaultValue={name} required />
      </Field>
    </FormDialog>
  );
}
