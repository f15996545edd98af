const normalizeText = (text: string) =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .toUpperCase();

/** Whether `text` has every word of `search`, in any order, ignoring case and diacritics. */
export function matchesSearch(text: string, search: string) {
  const normalizedText = normalizeText(text);
  return normalizeText(search)
    .split(/\s+/)
    .every((word) => normalizedText.includes(word));
}
