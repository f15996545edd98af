import { useSearchParams } from "next/navigation";

/** State stored in the URL's query string, so that it survives a reload and can be linked to. */
export function useSearchParam(name: string) {
  const setValue = (value: string | null) => {
    const url = new URL(location.href);
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
    history.replaceState(null, "", url);
  };
  return [useSearchParams().get(name), setValue] as const;
}
