const NUMBER_FORMAT = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });
const SIGNIFICANT_DIGITS_FORMAT = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const DATE_TIME_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const RELATIVE_TIME_FORMAT = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const formatNumber = (value: number) =>
  (Math.abs(value) < 1 ? SIGNIFICANT_DIGITS_FORMAT : NUMBER_FORMAT).format(value);

export const formatPercent = (ratio: number) => `${Math.round(ratio * 100)}%`;

export const formatCount = (count: number, singular: string, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;

/** "Ana, Bo and 3 more". */
export const formatNameList = (names: string[], maxCount: number) =>
  names.slice(0, maxCount).join(", ") +
  (names.length > maxCount ? ` and ${names.length - maxCount} more` : "");

export const formatDateTime = (iso: string) => DATE_TIME_FORMAT.format(new Date(iso));

/** "5 minutes ago", "in 2 hours". */
export function formatRelativeTime(iso: string, now = Date.now()) {
  const minutes = (Date.parse(iso) - now) / 60_000;
  if (Math.abs(minutes) < 1) return minutes > 0.1 ? "in under a minute" : "just now";
  if (Math.abs(minutes) < 59.5) return RELATIVE_TIME_FORMAT.format(Math.round(minutes), "minute");
  if (Math.abs(minutes) < 36 * 60) return RELATIVE_TIME_FORMAT.format(Math.round(minutes / 60), "hour");
  return RELATIVE_TIME_FORMAT.format(Math.round(minutes / 1440), "day");
}

export function formatDuration(value: number) {
  if (value < 1) return `${Math.round(value * 1000)} ms`;
  if (value < 60) return `${value.toFixed(1)} s`;
  return `${Math.floor(value / 60)} min ${Math.floor(value % 60)} s`;
}

export function formatBytes(size: number) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${SIGNIFICANT_DIGITS_FORMAT.format(size / 1000 ** power)} ${["B", "kB", "MB", "GB"][power]}`;
}

/** `partly_done` becomes "Partly done". */
export const humanizeName = (name: string) =>
  name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
