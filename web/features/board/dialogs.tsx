import { useQuery } from "@tanstack/react-query";
import { Ellipsis, Funnel, FunnelX, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";

import { FormDialog } from "@/components/form";
import { RenameDialog } from "@/components/rename-dialog";
import { QueryBoundary } from "@/components/states";
import { Button, IconButton } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { Menu, MenuItem } from "@/components/ui/dropdown-menu";
import { Field, Input, Select, Textarea } from "@/components/ui/input";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";

import { buildDashboardParams, type Layout, updateDashboard, useBoardMutation } from "./queries";

export function NewDashboardButton({ onCreate }: { onCreate: (dashboardId: string) => void }) {
  async function createDashboard(getField: FieldGetter) {
    const [name, message] = [getField("name").trim(), getField("description").trim()];
    if (!message) return onCreate((await unwrap(api.POST("/api/v1/dashboards", { body: { name } }))).id);
    const body = { message, mode: "dashboard", effort: "auto" } as const;
    const answer = (await unwrap(api.POST("/api/v1/chat", { body }))) as Schemas["Answer"];
    if (!answer.dashboard_id) throw new Error(answer.text);
    if (name) await updateDashboard(answer.dashboard_id, { name });
    onCreate(answer.dashboard_id);
  }
  return (
    <FormDialog
      trigger={
        <Button variant="outline" aria-label="New dashboard">
          <Plus /> New
        </Button>
      }
      title="New dashboard"
      description="Give a name to start empty, or describe it to have its tiles drafted."
      submitLabel="Create"
      invalidates={["dashboards", "conversations"]}
      onSubmit={createDashboard}
    >
      <Field label="Name">
        <Input name="name" maxLength={100} />
      </Field>
      <Field
        label="What should it show?"
        hint="Drafting takes as long as several questions. Its steps are kept as a conversation."
      >
        <Textarea name="description" />
      </Field>
    </FormDialog>
  );
}

export function DashboardMenu({ layout, onDelete }: { layout: Layout; onDelete: () => void }) {
  const [dialog, setDialog] = useState<"rename" | "filter" | "delete">();
  const { mutate } = useBoardMutation();
  const closeDialog = () => setDialog(undefined);
  const removeFilter = (name: string) =>
    updateDashboard(layout.id, { filters: layout.filters.filter((filter) => filter.name !== name) });
  async function deleteDashboard() {
    await api.DELETE("/api/v1/dashboards/{dashboard}", buildDashboardParams(layout.id));
    onDelete();
  }
  return (
    <>
      <Menu
        trigger={
          <IconButton label="Dashboard options">
            <Ellipsis />
          </IconButton>
        }
      >
        <MenuItem onSelect={() => setDialog("rename")}>
          <Pencil /> Rename
        </MenuItem>
        <MenuItem disabled={!layout.tiles.length} onSelect={() => setDialog("filter")}>
          <Funnel /> Add a filter
        </MenuItem>
        {layout.filters.map(({ name }) => (
          <MenuItem key={name} onSelect={() => mutate(() => removeFilter(name))}>
            <FunnelX /> Remove the filter “{name}”
          </MenuItem>
        ))}
        <MenuItem onSelect={() => setDialog("delete")}>
          <Trash2 /> Delete
        </MenuItem>
      </Menu>
      {dialog === "rename" && (
        <RenameDialog
          name={layout.name}
          invalidates={["dashboards"]}
          rename={(name) => updateDashboard(layout.id, { name })}
          onClose={closeDialog}
        />
      )}
      {dialog === "filter" && <FilterDialog layout={layout} onClose={closeDialog} />}
      <ConfirmDialog
        open={dialog === "delete"}
        onOpenChange={closeDialog}
        title="Delete this dashboard?"
        description={`“${layout.name}” and its tiles will be deleted, also for those that it is shared with.`}
        confirmLabel="Delete"
        onConfirm={() => mutate(deleteDashboard)}
      />
    </>
  );
}

function FilterDialog({ layout, onClose }: { layout: Layout; onClose: () => void }) {
  const suggestions = useQuery({
    queryKey: ["suggested-filters", layout.id],
    queryFn: () =>
      unwrap(api.GET("/api/v1/dashboards/{dashboard}/suggested-filters", buildDashboardParams(layout.id))),
  });
  async function addFilter(getField: FieldGetter) {
    const suggestion = suggestions.data?.[Number(getField("column"))];
    if (!suggestion) return;
    const name = getField("name").trim() || suggestion.name;
    const existing = layout.filters.find((filter) => filter.name === name && filter.kind === suggestion.kind);
    const added = { ...suggestion, name, columns: [...(existing?.columns ?? []), ...suggestion.columns] };
    await updateDashboard(layout.id, {
      filters: [...layout.filters.filter((each) => each !== existing), added],
    });
  }
  return (
    <FormDialog
      title="Add a filter"
      description="It applies to each tile that reads the column’s table, or a table that refers to it."
      submitLabel="Add"
      disabled={!suggestions.data?.length}
      invalidates={["dashboards", "tile"]}
      onSubmit={addFilter}
      onClose={onClose}
    >
      <QueryBoundary query={suggestions} empty={<p>These tiles have no date or category column.</p>}>
        {(filters) => (
          <Field label="Column">
            <Select name="column">
              {filters.map(({ kind, columns: [reference] }, index) => (
                <option key={index} value={index}>
                  {reference?.table}.{reference?.column} ({kind})
                </option>
              ))}
            </Select>
          </Field>
        )}
      </QueryBoundary>
      <Field label="Name" hint="Optional. The name of an existing filter adds the column to that filter.">
        <Input name="name" maxLength={100} />
      </Field>
    </FormDialog>
  );
}
