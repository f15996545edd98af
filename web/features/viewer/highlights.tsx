import type { Schemas } from "@/lib/api/client";

const scrollToCenter = (box: HTMLElement | null) =>
  box?.scrollIntoView({ block: "center", inline: "center" });

/** Overlays `boxes` on a page. The parent must be positioned and have the page's size. */
export function Highlights({ boxes }: { boxes: Schemas["Box"][] }) {
  return boxes.map(({ left, top, right, bottom }, index) => (
    <mark
      key={index}
      ref={index ? undefined : scrollToCenter}
      className="absolute bg-yellow-300 mix-blend-multiply ring-2 ring-yellow-300 dark:bg-yellow-300"
      style={{ inset: [top, 1 - right, 1 - bottom, left].map((side) => `${side * 100}%`).join(" ") }}
    />
  ));
}
