"use client";

import { useMutation } from "@tanstack/react-query";
import {
  ChartCandlestick,
  ChartColumn,
  ChartColumnBig,
  ChartColumnStacked,
  ChartLine,
  ChartPie,
  ChartScatter,
  ChevronDown,
  Database,
  Download,
  Hash,
} from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";

import { ErrorAlert } from "@/components/states";
import { Button, IconButton } from "@/components/ui/button";
import { Menu, MenuItem, MenuRadioGroup, MenuRadioItem } from "@/components/ui/dropdown-menu";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";
import { api, downloadBlob, type Schemas, unwrap } from "@/lib/api/client";
import { formatCount, humanizeName } from "@/lib/format";

import { type ChartSpec, describeColumns, listChartOptions } from "./cells";
import { trackEditedQuery } from "./edited-queries";
import { downloadChartImage, ResultChart } from "./result-chart";
import { ResultInputs } from "./result-inputs";
import { ResultTable } from "./result-table";
import { ResultWarnings } from "./result-warnings";
import { SqlEditor } from "./sql-editor";
import { useEditedQuery } from "./use-edited-query";

type Query = Schemas["Query"];

const ICONS = {
  bar: ChartColumn,
  stacked_bar: ChartColumnStacked,
  grouped_bar: ChartColumnBig,
  waterfall: ChartCandlestick,
  line: ChartLine,
  scatter: ChartScatter,
  pie: ChartPie,
  figure: Hash,
};

type Props = {
  query: Query;
  /** The conversation whose next message refers to an edit of this query. */
  conversationId?: string;
  /** The text above the result. A warning that it states is not repeated. */
  answerText?: string;
  /** Base name of downloaded files. */
  title?: string;
  /** Renders extra toolbar buttons for the displayed query and chart. */
  actions?: (displayedQuery: Query, isEdited: boolean) => ReactNode;
  /** Shows the query's explanation only with its SQL. */
  compact?: boolean;
  onChart?: (chart?: ChartSpec) => void;
};

/** A query's result as a chart, a table and its SQL. */
export function Result({
  query: original,
  conversationId,
  answerText,
  title = "Result",
  actions,
  compact,
  onChart,
}: Props) {
  const { edited, error, setEdited } = useEditedQuery(original);
  const [kind, setKind] = useState<string | null>(null);
  const [requestedTab, setTab] = useState(original.chart ? "chart" : "table");
  const card = useRef<HTMLDivElement>(null);

  const query = edited ?? original;
  const inputs = query.inputs ?? [];
  const columns = useMemo(
    () => describeColumns(query.columns, query.rows, query.quantity_columns, query.percent_columns),
    [query],
  );
  const charts = useMemo(() => listChartOptions(query, columns), [query, columns]);
  const chart = charts.find((option) => option.kind === kind) ?? charts[0];
  const tab = requestedTab === "chart" && !chart ? "table" : requestedTab;

  useEffect(() => {
    if (conversationId && edited) return trackEditedQuery(conversationId, edited);
  }, [conversationId, edited]);

  const name = edited ? "Edited query" : title;
  const fileName =
    name
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim()
      .slice(0, 80) || "Result";
  const download = useMutation({
    mutationFn: async (format: "csv" | "xlsx") => {
      const request = { params: { path: { name: query.source } }, body: { sql: query.sql, format } };
      const file = await unwrap(api.POST("/api/v1/sources/{name}/export", { ...request, parseAs: "blob" }));
      downloadBlob(file, `${fileName}.${format}`);
    },
  });

  function downloadImage() {
    const canvas = card.current?.querySelector("canvas");
    if (canvas) downloadChartImage(canvas, name, `${fileName}.png`);
  }

  function changeKind(kind: string) {
    setKind(kind);
    if (!edited) onChart?.(charts.find((option) => option.kind === kind));
  }

  function showResult(next: Query | null) {
    setEdited(next);
    setKind(null);
    setTab((next ?? original).chart ? "chart" : "table");
    card.current?.focus();
  }

  return (
    <Tabs
      ref={card}
      tabIndex={-1}
      value={tab}
      onValueChange={setTab}
      className="min-w-0 overflow-hidden rounded-xl border bg-card text-sm shadow-xs outline-none"
    >
      <div className="flex flex-wrap items-center gap-0.5 border-b p-2">
        <TabsList aria-label="View" className="mr-auto">
          {chart && <TabsTrigger value="chart">Chart</TabsTrigger>}
          <TabsTrigger value="table">Table</TabsTrigger>
          <TabsTrigger value="sql">SQL</TabsTrigger>
        </TabsList>
        {chart && tab === "chart" && charts.length > 1 && (
          <KindMenu charts={charts} kind={chart.kind} onChange={changeKind} />
        )}
        <Menu
          trigger={
            <IconButton label="Download" busy={download.isPending}>
              <Download />
            </IconButton>
          }
        >
          <MenuItem onSelect={() => download.mutate("csv")}>CSV</MenuItem>
          <MenuItem onSelect={() => download.mutate("xlsx")}>Excel</MenuItem>
          {tab === "chart" && chart?.kind !== "figure" && (
            <MenuItem onSelect={downloadImage}>PNG picture</MenuItem>
          )}
        </Menu>
        {actions?.({ ...query, chart: tab === "table" ? null : chart }, edited !== undefined)}
      </div>
      {edited && (
        <p className="flex items-center justify-between gap-2 border-b bg-warning/10 py-1 pr-2 pl-3 text-[13px]">
          This is the result of your edited query.
          <Button variant="ghost" size="sm" onClick={() => showResult(null)}>
            Back to the original
          </Button>
        </p>
      )}
      {error && <ErrorAlert error={error} />}
      <TabsContent value="chart" tabIndex={-1} className="outline-none">
        {chart && <ResultChart spec={chart} columns={columns} rows={query.rows} />}
      </TabsContent>
      <TabsContent value="table" tabIndex={-1} className="outline-none">
        <ResultTable
          key={query.sql}
          columns={query.columns}
          rows={query.rows}
          quantityColumns={query.quantity_columns}
          percentColumns={query.percent_columns}
        />
      </TabsContent>
      {/* Stays mounted while hidden, so that switching tabs keeps an unsaved edit. */}
      <TabsContent value="sql" tabIndex={-1} forceMount hidden={tab !== "sql"} className="outline-none">
        <SqlEditor key={query.sql} query={query} onResult={showResult} />
      </TabsContent>
      <div className="grid gap-1 border-t px-3 py-2.5 text-[13px]">
        <ResultWarnings query={query} answerText={edited ? undefined : answerText} />
        {(!compact || tab === "sql") && <p className="wrap-anywhere">{query.reading}</p>}
        {(!compact || tab === "sql") && <ResultInputs inputs={inputs} />}
        <p className="flex items-center gap-1.5 text-xs text-muted-foreground">
          <Database className="size-3.5 shrink-0" />
          {[...new Set(inputs.map((input) => input.name))].join(" + ") || query.source} ·{" "}
          {query.truncated
            ? `only the first ${formatCount(query.rows.length, "row")} are shown, sorted and charted. Download it to get the rest`
            : formatCount(query.rows.length, "row")}
        </p>
      </div>
    </Tabs>
  );
}

type KindMenuProps = { charts: ChartSpec[]; kind: ChartSpec["kind"]; onChange: (kind: string) => void };

function KindMenu({ charts, kind, onChange }: KindMenuProps) {
  const Current = ICONS[kind];
  return (
    <Menu
      trigger={
        <Button variant="ghost" size="sm" aria-label={`Chart type: ${kind.replace("_", " ")}`}>
          <Current /> <span className="max-sm:hidden">{humanizeName(kind)}</span> <ChevronDown />
        </Button>
      }
    >
      <MenuRadioGroup value={kind} onValueChange={onChange}>
        {charts.map(({ kind }) => {
          const Icon = ICONS[kind];
          return (
            <MenuRadioItem key={kind} value={kind}>
              <Icon /> {humanizeName(kind)}
            </MenuRadioItem>
          );
        })}
      </MenuRadioGroup>
    </Menu>
  );
}
