import { create } from "zustand";

export type Theme = "light" | "dark" | "system";

export const useTheme = create<{ theme: Theme; dark: boolean }>(() => ({ theme: "system", dark: false }));

const getDarkModeQuery = () => matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  const theme = (localStorage.getItem("theme") ?? "system") as Theme;
  const dark = theme === "system" ? getDarkModeQuery().matches : theme === "dark";
  document.documentElement.classList.toggle("dark", dark);
  useTheme.setState({ theme, dark });
}

export function setTheme(theme: Theme) {
  if (theme === "system") localStorage.removeItem("theme");
  else localStorage.setItem("theme", theme);
  applyTheme();
}

/** Tracks the system color scheme. Returns the unsubscribe function. */
export function watchTheme() {
  const darkModeQuery = getDarkModeQuery();
  applyTheme();
  darkModeQuery.addEventListener("change", applyTheme);
  return () => darkModeQuery.removeEventListener("change", applyTheme);
}

export const getThemeColor = (name: string) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
