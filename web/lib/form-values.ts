/** Returns a form field's value by name, or "" for an unchecked checkbox. */
export type FieldGetter = (name: string) => string;

export function createFieldGetter(form: HTMLFormElement): FieldGetter {
  const fields = new FormData(form);
  return (name) => {
    const value = fields.get(name);
    return typeof value === "string" ? value : "";
  };
}

export const splitList = (text: string, separator: string | RegExp) =>
  text
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);

/** Builds `user:password@host:port` from the values of `HostFields`. */
export function buildUrlAuthority(getField: FieldGetter, defaultPort: number) {
  const [user, password] = [getField("user").trim(), getField("password")].map(encodeURIComponent);
  const credentials = password ? `${user}:${password}@` : user && `${user}@`;
  const host = getField("host").trim();
  if (/^([^:]+|\[.+\]):\d+$/.test(host)) return credentials + host; // `host` already includes a port
  return `${credentials}${/^[^[].*:|^:/.test(host) ? `[${host}]` : host}:${getField("port") || defaultPort}`;
}
