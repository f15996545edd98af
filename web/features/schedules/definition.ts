import type { Schemas } from "@/lib/api/client";
import { type FieldGetter, splitList } from "@/lib/form-values";

/** Builds a cron expression from the fields `frequency`, `time` and `day`. */
function buildCron(getField: FieldGetter) {
  const [hour, minute] = getField("time").split(":").map(Number);
  const expressions: Record<string, string> = {
    hour: "0 * * * *",
    day: `${minute} ${hour} * * *`,
    weekday: `${minute} ${hour} * * MON-FRI`,
    week: `${minute} ${hour} * * ${getField("day")}`,
    month: `${minute} ${hour} ${getField("day")} * *`,
  };
  return expressions[getField("frequency")];
}

/** Whether a schedule is delivered in the app. */
export const isInApp = (definition: Schemas["ScheduledQuery"]["definition"]) =>
  Boolean(definition && !definition.to?.length && !definition.endpoint);

/** Builds the form's part of a `schedule` action's payload. */
export const buildDefinition = (getField: FieldGetter) => ({
  title: getField("title"),
  cron: buildCron(getField),
  time_zone: getField("time_zone"),
  period: getField("period") || "fixed",
  to: splitList(getField("to"), /[,;]/),
  endpoint: getField("endpoint") || null,
  attachment: getField("attachment") || null,
  alert: getField("operator")
    ? {
        column: getField("column") || null,
        operator: getField("operator"),
        threshold: Number(getField("threshold")),
      }
    : null,
});
