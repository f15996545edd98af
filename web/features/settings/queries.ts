import { queryOptions } from "@tanstack/react-query";

import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { QueryScope } from "@/lib/api/query-keys";

export type Setting = Schemas["Setting"];
export type Values = Schemas["SettingChanges"]["values"];

export const SETTINGS_SCOPES: QueryScope[] = ["settings", "models"];

export const settingsQuery = queryOptions({
  queryKey: ["settings"],
  queryFn: async () => {
    const { agents, settings } = await unwrap(api.GET("/api/v1/settings"));
    return { agents, settingsByName: Object.fromEntries(settings.map((setting) => [setting.name, setting])) };
  },
});

export const saveSettings = (values: Values) => api.PATCH("/api/v1/settings", { body: { values } });
