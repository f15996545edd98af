import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { Select } from "@/components/ui/input";
import { api, unwrap } from "@/lib/api/client";
import { useSearchParam } from "@/lib/use-search-param";

const PERIODS = [1, 7, 30, 90];

export function useDays() {
  const [requestedDays, setDays] = useSearchParam("days");
  return [PERIODS.find((days) => String(days) === requestedDays) ?? 7, setDays] as const;
}

export function useDashboardMetrics() {
  const [days] = useDays();
  return useQuery({
    queryKey: ["dashboard", days],
    queryFn: () =>
      unwrap(
        api.GET("/api/v1/dashboard", {
          params: { query: { days, utc_offset: -new Date().getTimezoneOffset() } },
        }),
      ),
    placeholderData: keepPreviousData,
    refetchInterval: 30_000,
  });
}

export function PeriodSelect() {
  const [days, setDays] = useDays();
  const [tab] = useSearchParam("tab");
  if (tab === "evaluations") return null;
  return (
    <Select aria-label="Period" value={days} onChange={({ target }) => setDays(target.value)}>
      {PERIODS.map((period) => (
        <option key={period} value={period}>
          Last {period === 1 ? "24 hours" : `${period} days`}
        </option>
      ))}
    </Select>
  );
}
