type Attributes = Record<string, string[]>;

export const formatAttributes = (attributes: Attributes) =>
  Object.entries(attributes)
    .flatMap(([name, values]) => values.map((value) => `${name} = ${value}`))
    .join("\n");

/** Parses `name = value` lines. A name that is only in `previous` gets an empty list, which deletes it. */
export function parseAttributeChanges(text: string, previous: Attributes): Attributes {
  const changes = new Map<string, string[]>(Object.keys(previous).map((name) => [name, []]));
  for (const line of text.split("\n").filter((each) => each.trim())) {
    const [, name, value] = /^\s*([^=]+?)\s*=\s*(\S.*?)\s*$/.exec(line) ?? [];
    if (!name || !value) throw new Error(`Write the attribute “${line.trim()}” as name = value.`);
    changes.set(name, [...(changes.get(name) ?? []), value]);
  }
  return Object.fromEntries(changes);
}
