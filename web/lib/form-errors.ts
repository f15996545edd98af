import { humanizeName } from "./format";

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const listControls = (form: HTMLFormElement) => [
  ...form.querySelectorAll<Control>("input, textarea, select"),
];

const getLabel = (control?: Control) => control?.labels?.[0]?.textContent ?? control?.ariaLabel;

/** The browser's `required` check accepts a value that is only spaces. */
export function rejectBlankFields(form: HTMLFormElement) {
  const blank = listControls(form).find(
    ({ required, disabled, type, value }) => required && !disabled && type !== "password" && !value.trim(),
  );
  if (blank) throw new Error(`${getLabel(blank) ?? "This field"} must not be blank.`);
}

/** Rewrites the API's `smtp_url: must …; title: must …` as sentences that use the form's labels. */
export function labelFieldErrors(message: string, form: HTMLFormElement) {
  const errors = message.split("; ").map((part) => /^([\w.]+): (must .*?)\.?$/s.exec(part));
  if (!errors.every((error) => error !== null)) return message;
  const controls = listControls(form);
  return errors
    .map(([, path = "", problem]) => {
      const name = path.split(".").findLast((part) => !/^\d+$/.test(part)) ?? path;
      const control = controls.find((candidate) => candidate.name === path || candidate.name === name);
      return `${getLabel(control) ?? (name.endsWith("url") ? "The address" : humanizeName(name))} ${problem}.`;
    })
    .join(" ");
}
