import assert from "node:assert/strict";
import { test } from "node:test";

import type { TurnEvent } from "@/lib/api/turn-stream";

import { getActivityLabel, type Span, toSteps } from "./steps";

test("an end event closes only the oldest open span of its name", () => {
  const start = { type: "agent_start", agent: "analyst" };
  const steps = toSteps([start, start, { type: "agent_end", agent: "analyst", seconds: 2 }] as TurnEvent[]);
  assert.deepEqual(
    (steps as Span[]).map(({ seconds }) => seconds),
    [2, undefined],
  );
  assert.equal(getActivityLabel(steps), "Asking the database");
});
