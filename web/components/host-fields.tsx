import { Field, Input } from "@/components/ui/input";

/** Host, port, user and password fields, for a two-column grid. */
export function HostFields({ host, port }: { host: string; port: number }) {
  return (
    <>
      <Field label="Host">
        <Input
          name="host"
          placeholder={host}
          pattern="\s*[^\s\/@?#]+\s*"
          title="The host's name or address alone"
          required
        />
      </Field>
      <Field label="Port">
        <Input name="port" type="number" min={1} max={65535} placeholder={String(port)} />
      </Field>
      <Field label="User">
        <Input name="user" autoComplete="off" />
      </Field>
      <Field label="Password">
        <Input name="password" type="password" autoComplete="new-password" />
      </Field>
    </>
  );
}
