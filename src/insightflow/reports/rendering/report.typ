#let data = json(bytes(sys.inputs.data))
#let muted = rgb("#5c636a")
#let show-text(item) = block(width: 100%, text(dir: if item.is_rtl { rtl } else { ltr }, item.text))
#let show-note(body) = block(above: 0.9em, text(size: 0.78em, fill: muted, body))
#let show-table(item) = {
  set text(size: 0.85em)
  table(
    columns: item.columns.len(),
    align: item.is_numeric.map(is-numeric => if is-numeric { right } else { left }),
    stroke: (x, y) => (bottom: 0.5pt + rgb("#ced4da")),
    fill: (x, y) => if y == 0 { rgb("#f1f3f5") },
    inset: (x: 0.7em, y: 0.5em),
    table.header(..item.columns.map(strong)),
    ..item.rows.flatten(),
  )
}

#set document(title: data.title.text)
#set page(
  paper: "a4",
  margin: (210mm - data.text_width * 1in) / 2,
  footer: context if counter(page).final().first() > 1 {
    align(center, text(size: 0.8em, fill: muted, counter(page).display()))
  },
)
#set text(font: data.fonts, size: data.font_points * 1pt)
#show title: set text(size: data.font_points * 1.8pt)
#show heading: set text(size: data.font_points * 1.2pt, fill: rgb("#2b3f8f"))
#show heading: set block(above: 1.4em, below: 0.8em)
#show raw: set text(font: ("DejaVu Sans Mono", ..data.fonts))
// Allows a line break inside a long URL or identifier.
#show regex("[!-~]{40,}"): word => word.text.clusters().join(sym.zws)

#title(show-text(data.title))
#show-note(data.subtitle)
#if data.summary.text != "" { block(fill: rgb("#f1f3f9"), inset: 0.9em, show-text(data.summary)) }

#for item in data.blocks {
  heading(show-text(item.heading))
  let chart = if item.image != none {
    image(item.image, width: data.chart_width * 1in, alt: item.heading.text)
  }
  if chart != none and data.has_side_charts {
    let body = show-text(item.body) + show-note(item.notes)
    block(breakable: false, grid(columns: (1fr, auto), gutter: 1em, body, chart))
  } else if chart != none {
    block(breakable: false, show-text(item.body) + chart + show-note(item.notes))
  } else {
    show-text(item.body)
    if item.table != none { show-table(item.table) }
    if item.notes != "" { show-note(item.notes) }
  }
}

#if data.references.len() > 0 {
  heading[Sources]
  data.references.map(show-note).join()
}
#if data.queries.len() > 0 {
  heading[Queries]
  for (caption, sql) in data.queries { show-note(strong(caption) + linebreak() + raw(sql)) }
}
#context [#metadata(counter(page).final().first()) <page-count>]
