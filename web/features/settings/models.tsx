import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { AddOrEditButton } from "@/components/add-or-edit-button";
import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { QueryBoundary } from "@/components/states";
import { Card } from "@/components/ui/card";
import { Dialog, DialogContent, DialogTrigger } from "@/components/ui/dialog";
import { humanizeName } from "@/lib/format";

import { ModelsInUse } from "./models-in-use";
import { type Setting, settingsQuery } from "./queries";
import type { FieldConfig } from "./setting-field";
import { SettingsForm } from "./settings-form";

const URL_FIELD: FieldConfig = {
  label: "Server URL",
  hint: "For Ollama on another machine, or an OpenAI-compatible server.",
};
const API_KEY_FIELD: FieldConfig = {
  label: "API key",
  hint: "Never shown again. It is dropped if the provider or the URL changes.",
};

const AGENT_DESCRIPTIONS: Record<string, string> = {
  supervisor: "routes each question",
  planner: "splits a question into steps",
  analyst: "writes SQL",
  librarian: "reads documents",
  researcher: "reads the web",
  reflector: "checks that nothing is missing",
  writer: "joins findings into one answer",
  critic: "scores each answer",
  executor: "drafts actions",
};

function buildModelField(value: unknown, placeholder: string): FieldConfig {
  const hint = /^\s*(groq|gemini):/.test(String(value))
    ? "With this provider, prompts leave your machine, with the rows and passages in them."
    : "ollama:NAME, openai:NAME, groq:NAME, gemini:NAME, hf:ORG/REPO, or the path of a GGUF file.";
  return { label: "Model", hint, wide: true, input: { placeholder } };
}

export function Models() {
  return (
    <>
      <ModelsInUse />
      <Section title="Main model" description="Used by every agent that has none of its own.">
        <Card>
          <SettingsForm
            fields={(value) => ({
              model: buildModelField(value("model"), "The best that suits this machine"),
              model_url: URL_FIELD,
              model_api_key: API_KEY_FIELD,
            })}
          />
        </Card>
      </Section>
      <Section title="Models per agent">
        <QueryBoundary query={useQuery(settingsQuery)}>
          {({ agents, settingsByName }) => (
            <Rows>
              {agents.map((agent) => (
                <AgentRow key={agent} agent={agent} settingsByName={settingsByName} />
              ))}
            </Rows>
          )}
        </QueryBoundary>
      </Section>
    </>
  );
}

function AgentRow({ agent, settingsByName }: { agent: string; settingsByName: Record<string, Setting> }) {
  const [open, setOpen] = useState(false);
  const getSettingName = (part: string) => `agents.${agent}.${part}`;
  const [model, temperature, thinking] = ["model", "temperature", "thinking"].map(
    (part) => settingsByName[getSettingName(part)]?.value,
  );
  const details = [
    model ?? "The main model",
    temperature && `temperature ${temperature}`,
    thinking && "thinks first",
  ];
  return (
    <Row
      title={
        <>
          {humanizeName(agent)}{" "}
          <span className="font-normal text-muted-foreground">{AGENT_DESCRIPTIONS[agent]}</span>
        </>
      }
      detail={details.filter(Boolean).join(" · ")}
    >
      <Dialog open={open} onOpenChange={setOpen}>
        <DialogTrigger asChild>
          <AddOrEditButton noun="a model" existingName={`the ${agent}'s model`} />
        </DialogTrigger>
        <DialogContent title={`The ${agent}'s model`} className="max-w-2xl">
          <SettingsForm
            onSaved={() => setOpen(false)}
            fields={(value) => ({
              [getSettingName("model")]: buildModelField(value(getSettingName("model")), "The main model"),
              [getSettingName("url")]: URL_FIELD,
              [getSettingName("api_key")]: API_KEY_FIELD,
              [getSettingName("temperature")]: {
                label: "Temperature",
                input: { type: "number", min: 0, max: 2, step: "any" },
              },
              [getSettingName("thinking")]: { label: "Think before answering (slower)" },
            })}
          />
        </DialogContent>
      </Dialog>
    </Row>
  );
}
