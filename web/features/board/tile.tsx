import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ArrowDown, ArrowUp, Ellipsis, FolderInput, FunnelX, Lock, Pencil, PinOff } from "lucide-react";
import { type CSSProperties, useState } from "react";

import { RenameDialog } from "@/components/rename-dialog";
import { SampleBadge } from "@/components/sample-badge";
import { EmptyState, ErrorAlert, Loading } from "@/components/states";
import { IconButton } from "@/components/ui/button";
import { ConfirmDialog } from "@/components/ui/dialog";
import { Menu, MenuItem, MenuLabel, MenuRadioGroup, MenuRadioItem } from "@/components/ui/dropdown-menu";
import { Result } from "@/features/results/result";
import { api, isForbiddenOrNotFound, type Schemas, unwrap } from "@/lib/api/client";
import { cn } from "@/lib/utils";

import { PinButton } from "./pin-button";
import {
  buildDashboardParams,
  buildPinParams,
  dashboardsQuery,
  type FilterValues,
  type Layout,
  useBoardMutation,
} from "./queries";

const WIDTHS = { 3: "Quarter", 4: "Third", 6: "Half", 8: "Two thirds", 12: "Full" };

type Props = { layout: Layout; tile: Schemas["Tile"] };

const updatePin = (pinId: string, body: Schemas["PinChange"]) =>
  api.PATCH("/api/v1/pins/{pin_id}", { ...buildPinParams(pinId), body });

export function TileView({ layout, tile, filters }: Props & { filters: FilterValues }) {
  const { mutate } = useBoardMutation();
  const result = useQuery({
    queryKey: ["tile", tile.id, filters],
    queryFn: async ({ signal }) => {
      const request = { ...buildDashboardParams(layout.id), body: { filters, tile_id: tile.id }, signal };
      return (await unwrap(api.POST("/api/v1/dashboards/{dashboard}/refresh", request)))[0];
    },
    enabled: tile.pin !== null,
    placeholderData: keepPreviousData,
    refetchOnWindowFocus: false,
  });
  const data = isForbiddenOrNotFound(result.error) ? undefined : result.data;
  const pin = data?.pin === null ? null : tile.pin;
  const title = pin?.title ?? "Withheld";
  const error = result.error ?? (data?.error ? new Error(data.error) : null);
  return (
    <section
      aria-label={title}
      style={{ "--tile-width": tile.width } as CSSProperties}
      className="grid grid-cols-1 gap-2 lg:col-span-(--tile-width)"
    >
      <div className="flex items-center gap-2">
        <div className="mr-auto grid min-w-0 gap-1">
          <h2 title={title} className="line-clamp-2 font-semibold wrap-anywhere">
            {title}
          </h2>
          <p className="flex min-h-5 flex-wrap items-center gap-x-2 text-xs text-muted-foreground">
            {data?.query &&
              !result.isPlaceholderData &&
              `As of ${new Date(result.dataUpdatedAt).toLocaleTimeString(undefined, { timeStyle: "short" })}`}
            {pin?.sample && !layout.sample && <SampleBadge />}
            {data && data.unapplied_filters.length > 0 && (
              <span className="flex items-center gap-1 font-medium text-warning">
                <FunnelX className="size-3.5 shrink-0" /> Not filtered by {data.unapplied_filters.join(", ")}
              </span>
            )}
          </p>
        </div>
        {layout.can_edit && <TileMenu layout={layout} tile={tile} title={title} />}
      </div>
      {!pin && <EmptyState icon={Lock} title="This tile reads data that is not shared with you" />}
      {pin && error && <ErrorAlert error={error} retry={result.refetch} />}
      {pin && result.isPending && <Loading />}
      {pin && data?.query && (
        <div aria-busy={result.isPlaceholderData} className={cn(result.isPlaceholderData && "opacity-40")}>
          <Result
            compact
            query={data.query}
            title={title}
            actions={(displayedQuery, isEdited) => isEdited && <PinButton query={displayedQuery} />}
            onChart={(chart) => layout.can_edit && mutate(() => updatePin(tile.id, { chart }))}
          />
        </div>
      )}
    </section>
  );
}

function TileMenu({ layout, tile, title }: Props & { title: string }) {
  const [renaming, setRenaming] = useState(false);
  const [unpinning, setUnpinning] = useState(false);
  const { mutate } = useBoardMutation();
  const applyChange = (change: Schemas["PinChange"]) => mutate(() => updatePin(tile.id, change));
  const visibleTiles = layout.tiles.filter(({ pin }) => pin);
  const position = visibleTiles.indexOf(tile);
  const destinations = useQuery(dashboardsQuery).data?.filter(
    ({ id, can_edit }) => can_edit && id !== layout.id,
  );
  return (
    <>
      <Menu
        trigger={
          <IconButton label={`Options for ${title}`}>
            <Ellipsis />
          </IconButton>
        }
      >
        {tile.pin && (
          <>
            <MenuItem onSelect={() => setRenaming(true)}>
              <Pencil /> Rename
            </MenuItem>
            <MenuItem disabled={position === 0} onSelect={() => applyChange({ position: position - 1 })}>
              <ArrowUp /> Move earlier
            </MenuItem>
            <MenuItem
              disabled={position === visibleTiles.length - 1}
              onSelect={() => applyChange({ position: position + 1 })}
            >
              <ArrowDown /> Move later
            </MenuItem>
            {destinations?.map(({ id, name }) => (
              <MenuItem key={id} onSelect={() => applyChange({ dashboard_id: id })}>
                <FolderInput /> Move to “{name}”
              </MenuItem>
            ))}
          </>
        )}
        <MenuItem onSelect={() => setUnpinning(true)}>
          <PinOff /> Unpin
        </MenuItem>
        {tile.pin && (
          <MenuRadioGroup
            value={String(tile.width)}
            onValueChange={(width) => applyChange({ width: Number(width) })}
          >
            <MenuLabel>Width</MenuLabel>
            {Object.entries(WIDTHS).map(([width, label]) => (
              <MenuRadioItem key={width} value={width}>
                {label}
              </MenuRadioItem>
            ))}
          </MenuRadioGroup>
        )}
      </Menu>
      <ConfirmDialog
        open={unpinning}
        onOpenChange={setUnpinning}
        title="Unpin this query?"
        description={`“${title}” will be removed from this dashboard.`}
        confirmLabel="Unpin"
        onConfirm={() => mutate(() => api.DELETE("/api/v1/pins/{pin_id}", buildPinParams(tile.id)))}
      />
      {renaming && (
        <RenameDialog
          name={title}
          invalidates={["pins", "dashboards"]}
          rename={(title) => updatePin(tile.id, { title })}
          onClose={() => setRenaming(false)}
        />
      )}
    </>
  );
}
