import { useQuery } from "@tanstack/react-query";
import {
  ChevronDown,
  Database,
  Ellipsis,
  Files,
  Globe,
  Layers,
  LayoutDashboard,
  Newspaper,
  Sparkles,
} from "lucide-react";
import { Fragment, useState } from "react";

import { Loading } from "@/components/states";
import { Button } from "@/components/ui/button";
import {
  Menu,
  MenuCheckboxItem,
  MenuItem,
  MenuLabel,
  MenuRadioGroup,
  MenuRadioItem,
} from "@/components/ui/dropdown-menu";
import { collectionsQuery, documentsQuery, sourcesQuery } from "@/lib/api/queries";

import { type Draft, updateDraft, useDraft } from "./draft";

export const MODES = {
  auto: { label: "Auto", hint: "Chooses where to look", icon: Sparkles },
  sql: { label: "Databases", hint: "Figures and records", icon: Database },
  documents: { label: "Documents", hint: "Policies, contracts and reports", icon: Files },
  web: { label: "Web", hint: "Sends the question to a search engine", icon: Globe },
  news: { label: "News", hint: "Recent articles, from a search engine", icon: Newspaper },
  dashboard: { label: "Dashboard", hint: "Drafts a dashboard from a sentence", icon: LayoutDashboard },
} satisfies Record<Draft["mode"], unknown>;

const DOCUMENTS_PER_PAGE = 40;

export const isWebMode = (mode: Draft["mode"]) => mode === "web" || mode === "news";

type Props = { conversation?: string };

export function ModePicker({ conversation }: Props) {
  const { mode } = useDraft(conversation);
  const { label, icon: Icon } = MODES[mode];
  return (
    <Menu
      align="start"
      trigger={
        <Button variant="ghost" size="sm" aria-label={`Mode: ${label}`}>
          <Icon /> {label} <ChevronDown className="max-sm:hidden" />
        </Button>
      }
    >
      <MenuRadioGroup
        value={mode}
        onValueChange={(value) => updateDraft(conversation, { mode: value as Draft["mode"] })}
      >
        {Object.entries(MODES).map(([value, { label, hint, icon: Icon }]) => (
          <MenuRadioItem key={value} value={value}>
            <Icon />
            <span className="grid">
              <span>{label}</span> <span className="text-xs text-muted-foreground">{hint}</span>
            </span>
          </MenuRadioItem>
        ))}
      </MenuRadioGroup>
    </Menu>
  );
}

export function SourcePicker({ conversation }: Props) {
  const { sources } = useDraft(conversation);
  const label = sources.length > 1 ? `${sources.length} sources` : (sources[0] ?? "All sources");
  return (
    <Menu
      align="start"
      trigger={
        <Button variant="ghost" size="sm" className="min-w-0 shrink" aria-label={`Sources: ${label}`}>
          <Layers /> <span className="max-w-48 truncate">{label}</span>{" "}
          <ChevronDown className="max-sm:hidden" />
        </Button>
      }
    >
      <SourceItems conversation={conversation} />
    </Menu>
  );
}

function SourceItems({ conversation }: Props) {
  const { mode, sources: selectedSources } = useDraft(conversation);
  const databases = useQuery(sourcesQuery(conversation));
  const collections = useQuery(collectionsQuery);
  const documents = useQuery(documentsQuery(conversation));
  const [documentLimit, setDocumentLimit] = useState(DOCUMENTS_PER_PAGE);
  if ([databases, collections, documents].some((list) => list.isPending)) return <Loading />;
  const selectable =
    mode === "sql"
      ? []
      : (documents.data?.filter(({ source, status }) => !source && status !== "failed") ?? []);
  const groups = {
    Databases: mode === "documents" ? [] : databases.data,
    Collections: mode === "sql" ? [] : collections.data,
    Documents: selectable.slice(0, documentLimit),
  };
  const selectSources = (sources: string[]) => updateDraft(conversation, { sources });
  return (
    <>
      <MenuCheckboxItem checked={!selectedSources.length} onCheckedChange={() => selectSources([])}>
        All sources
      </MenuCheckboxItem>
      {Object.entries(groups).map(([group, items = []]) => (
        <Fragment key={group}>
          {items.length > 0 && <MenuLabel>{group}</MenuLabel>}
          {[...new Set(items.map(({ name }) => name))].map((name) => (
            <MenuCheckboxItem
              key={name}
              checked={selectedSources.includes(name)}
              onCheckedChange={(isChecked) =>
                selectSources(
                  isChecked ? [...selectedSources, name] : selectedSources.filter((other) => other !== name),
                )
              }
            >
              <span className="truncate">{name}</span>
            </MenuCheckboxItem>
          ))}
        </Fragment>
      ))}
      {selectable.length > documentLimit && (
        <MenuItem
          onSelect={(event) => {
            event.preventDefault();
            setDocumentLimit(2 * documentLimit);
          }}
        >
          <Ellipsis /> Show more documents
        </MenuItem>
      )}
    </>
  );
}
