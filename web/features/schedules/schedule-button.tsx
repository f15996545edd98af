import { useQuery } from "@tanstack/react-query";
import { CalendarClock } from "lucide-react";
import { useState } from "react";

import { FormDialog } from "@/components/form";
import { IconButton } from "@/components/ui/button";
import { Checkbox, Field, Input, Select } from "@/components/ui/input";
import { ApprovalDialog } from "@/features/actions/review";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";

import { buildDefinition } from "./definition";

const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const WEBHOOK_PREFIX = "webhook:";
const OPERATORS = { "<": "Below", "<=": "At most", ">": "Above", ">=": "At least" };

type Props = {
  query: Schemas["Query"];
  title?: string;
  /** When the query was written. Its dates are relative to that day. */
  writtenAt?: string;
};

/** Proposes a schedule or an alert for `query`, and then opens its review. */
export function ScheduleButton({ query, title, writtenAt }: Props) {
  const [action, setAction] = useState<Schemas["Action"]>();
  async function proposeSchedule(getField: FieldGetter) {
    const as_of = writtenAt && new Date(writtenAt).toLocaleDateString("sv"); // YYYY-MM-DD
    const payload = { ...buildDefinition(getField), source: query.source, sql: query.sql, as_of };
    setAction(await unwrap(api.POST("/api/v1/actions", { body: { kind: "schedule", payload } })));
  }
  return (
    <>
      <FormDialog
        title="Schedule this result"
        description="You will see a preview. Nothing is sent until it is approved."
        submitLabel="Preview"
        onSubmit={proposeSchedule}
        invalidates={["actions"]}
        trigger={
          <IconButton label="Schedule">
            <CalendarClock />
          </IconButton>
        }
      >
        <Field label="Title">
          <Input name="title" defaultValue={title?.slice(0, 200)} maxLength={200} required />
        </Field>
        <RecipientFields />
        <TimeFields />
        {/\d{4}/.test(query.sql) && (
          <Field label="Dates in the query" hint="Last week's figures, for example, move with the week.">
            <Select name="period" required>
              <option value="">Choose…</option>
              {["day", "week", "month", "quarter", "year"].map((period) => (
                <option key={period} value={period}>
                  Move with the {period}
                </option>
              ))}
              <option value="fixed">Stay the same</option>
            </Select>
          </Field>
        )}
        <AlertFields query={query} />
      </FormDialog>
      {action && <ApprovalDialog action={action} open onOpenChange={() => setAction(undefined)} />}
    </>
  );
}

function RecipientFields() {
  const endpoints = useQuery({ queryKey: ["webhooks"], queryFn: () => unwrap(api.GET("/api/v1/webhooks")) });
  const [channel, setChannel] = useState("email");
  return (
    <>
      <Field label="Send by">
        <Select value={channel} onChange={({ target }) => setChannel(target.value)}>
          <option value="email">Email</option>
          <option value="app">A message to me in the app</option>
          {endpoints.data?.map(({ name }) => (
            <option key={name} value={`${WEBHOOK_PREFIX}${name}`}>
              Webhook: {name}
            </option>
          ))}
        </Select>
      </Field>
      {channel.startsWith(WEBHOOK_PREFIX) && (
        <input type="hidden" name="endpoint" value={channel.slice(WEBHOOK_PREFIX.length)} />
      )}
      {channel === "email" && (
        <div className="grid gap-4 sm:grid-cols-[2fr_1fr]">
          <Field label="To" hint="Email addresses, separated by commas.">
            <Input name="to" inputMode="email" autoCapitalize="off" required />
          </Field>
          <Field label="Format">
            <Select name="attachment">
              <option value="">In the email</option>
              <option value="xlsx">Excel</option>
              <option value="csv">CSV</option>
            </Select>
          </Field>
        </div>
      )}
    </>
  );
}

function TimeFields() {
  const [frequency, setFrequency] = useState("week");
  return (
    <div className="grid grid-cols-2 gap-4">
      <Field label="Every">
        <Select name="frequency" value={frequency} onChange={({ target }) => setFrequency(target.value)}>
          {["hour", "day", "weekday", "week", "month"].map((option) => (
            <option key={option}>{option}</option>
          ))}
        </Select>
      </Field>
      {frequency === "week" && (
        <Field label="On">
          <Select name="day">
            {WEEKDAYS.map((weekday) => (
              <option key={weekday} value={weekday.slice(0, 3).toUpperCase()}>
                {weekday}
              </option>
            ))}
          </Select>
        </Field>
      )}
      {frequency === "month" && (
        <Field label="On day">
          <Select name="day">
            {Array.from({ length: 28 }, (_, index) => (
              <option key={index}>{index + 1}</option>
            ))}
            <option value="L">Last</option>
          </Select>
        </Field>
      )}
      {frequency !== "hour" && (
        <Field label="At">
          <Input name="time" type="time" defaultValue="08:00" required />
        </Field>
      )}
      <Field label="Time zone">
        <Input name="time_zone" defaultValue={Intl.DateTimeFormat().resolvedOptions().timeZone} required />
      </Field>
    </div>
  );
}

function AlertFields({ query: { columns, quantity_columns } }: { query: Schemas["Query"] }) {
  const [isAlert, setAlert] = useState(false);
  return (
    <>
      <Checkbox checked={isAlert} onChange={({ target }) => setAlert(target.checked)}>
        Send only when a value crosses a threshold
      </Checkbox>
      {isAlert && (
        <div className="grid gap-4 sm:grid-cols-3">
          <Field label="Value">
            <Select name="column" defaultValue={columns[quantity_columns[0] ?? columns.length - 1]}>
              {columns.map((column, index) => (
                <option key={index} value={column}>
                  {column}
                </option>
              ))}
              <option value="">Number of rows</option>
            </Select>
          </Field>
          <Field label="Is">
            <Select name="operator">
              {Object.entries(OPERATORS).map(([operator, label]) => (
                <option key={operator} value={operator}>
                  {label}
                </option>
              ))}
            </Select>
          </Field>
          <Field label="Threshold">
            <Input name="threshold" type="number" step="any" required />
          </Field>
        </div>
      )}
    </>
  );
}
