/** Input attributes for contact and webhook names. */

export const NAME_INPUT_PROPS = {
  name: "name",
  required: true,
  maxLength: 100,
  autoComplete: "off",
  pattern: "[^@\\/]*[\\p{L}\\p{N}][^@\\/]*",
  title: "A name with no @ or /",
};

// Ignores case, accents and punctuation, as the server does.
const NAME_COLLATOR = new Intl.Collator("en", { sensitivity: "base", ignorePunctuation: true });

/** Throws if `name` is in `entries`, since PUT would silently overwrite that entry. */
export function assertNameAvailable(name: string, entries: { name: string }[] = []) {
  const existing = entries.find((entry) => NAME_COLLATOR.compare(entry.name, name) === 0);
  if (existing)
    throw new Error(`There is already one named ${existing.name}. Edit that, or choose another name.`);
}
