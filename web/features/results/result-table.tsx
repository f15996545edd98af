"use client";

import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { useMemo, useRef, useState } from "react";

import { cn } from "@/lib/utils";

import { describeColumns, type Rows, sortRows, toText } from "./cells";

const ROW_HEIGHT = 36;

type Sort = { columnIndex: number; direction: 1 | -1 };

/** A virtualized table: only the visible rows are in the DOM. */
export function ResultTable({
  columns: names,
  rows,
  quantityColumns,
  percentColumns,
  className,
}: {
  columns: string[];
  rows: Rows;
  quantityColumns?: number[];
  percentColumns?: number[];
  className?: string;
}) {
  const scrollContainer = useRef<HTMLDivElement>(null);
  const [sort, setSort] = useState<Sort | null>(null);
  // Column widths are precomputed, or they would shift as rows are mounted.
  const columns = useMemo(
    () =>
      describeColumns(names, rows, quantityColumns, percentColumns).map((column, columnIndex) => {
        const lengths = rows.slice(0, 500).map((row) => column.formatCell(row[columnIndex]).length);
        return { ...column, width: Math.min(48, Math.max(column.name.length + 2, ...lengths)) + 3 };
      }),
    [names, rows, quantityColumns, percentColumns],
  );
  const sorted = useMemo(() => {
    const column = sort && columns[sort.columnIndex];
    return column ? sortRows(rows, sort.columnIndex, column.numeric, sort.direction) : rows;
  }, [rows, columns, sort]);
  const visibleRows = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scrollContainer.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
  }).getVirtualItems();
  const topPadding = visibleRows[0]?.start ?? 0;
  const bottomPadding = rows.length * ROW_HEIGHT - (visibleRows.at(-1)?.end ?? 0);

  function cycleSort(columnIndex: number) {
    setSort(
      sort?.columnIndex !== columnIndex
        ? { columnIndex, direction: 1 }
        : sort.direction === 1
          ? { columnIndex, direction: -1 }
          : null,
    );
    scrollContainer.current?.scrollTo({ top: 0 });
  }

  return (
    <div
      ref={scrollContainer}
      role="group"
      aria-label="Rows"
      tabIndex={0}
      className={cn(
        "relative max-h-[360px] overflow-auto -outline-offset-2 [overflow-anchor:none]",
        className,
      )}
    >
      <table
        aria-rowcount={rows.length + 1}
        className="w-full table-fixed border-separate border-spacing-0 text-[13px] tabular-nums"
      >
        <thead className="sticky top-0 bg-muted">
          <tr aria-rowindex={1}>
            {columns.map(({ name, isMeasure, width }, columnIndex) => {
              const direction = sort?.columnIndex === columnIndex ? sort.direction : 0;
              return (
                <th
                  key={columnIndex}
                  scope="col"
                  style={{ width: `${width}ch` }}
                  aria-sort={direction ? (direction > 0 ? "ascending" : "descending") : undefined}
                >
                  <button
                    type="button"
                    data-repeatable
                    title={`Sort by ${name}`}
                    onClick={() => cycleSort(columnIndex)}
                    className={cn(
                      "flex h-9 w-full items-center gap-1 px-3 font-medium text-muted-foreground -outline-offset-2 hover:text-foreground [&_svg]:size-3.5 [&_svg]:shrink-0",
                      isMeasure && "flex-row-reverse",
                    )}
                  >
                    <span className="truncate">{name}</span>
                    {direction > 0 && <ArrowUp />}
                    {direction < 0 && <ArrowDown />}
                  </button>
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {topPadding > 0 && <tr aria-hidden style={{ height: topPadding }} />}
          {visibleRows.map(({ index }) => (
            <tr
              key={index}
              aria-rowindex={index + 2}
              style={{ height: ROW_HEIGHT }}
              className="hover:bg-muted/60"
            >
              {columns.map(({ formatCell, isMeasure }, columnIndex) => {
                const cell = sorted[index]?.[columnIndex];
                return (
                  <td
                    key={columnIndex}
                    title={toText(cell)}
                    className={cn("truncate border-t px-3", isMeasure && "text-right")}
                  >
                    {cell === null ? <i className="text-muted-foreground">empty</i> : formatCell(cell)}
                  </td>
                );
              })}
            </tr>
          ))}
          {bottomPadding > 0 && <tr aria-hidden style={{ height: bottomPadding }} />}
        </tbody>
      </table>
      {!rows.length && <p className="p-6 text-center text-muted-foreground">No rows.</p>}
    </div>
  );
}
