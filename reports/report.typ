// Lays out the blocks of reports/document.py. Strings are placed as text, never evaluated.
#let report = json(bytes(sys.inputs.report))

#let ink = rgb("#1b2733")
#let accent = rgb("#14507a")
#let muted = rgb("#66717d")
#let rule = rgb("#c9d0d7")
#let colours = (
  plain: ink, strong: ink, muted: muted,
  good: rgb("#00694f"), doubtful: rgb("#9a5b00"), bad: rgb("#b3261e"),
)

#let title = report.title
#let margin = (x: 18mm, top: if report.notice == "" { 17mm } else { 22mm }, bottom: 19mm)
#let (page-width, page-height) = (210mm - 2 * margin.x, 297mm - margin.top - margin.bottom)
#set document(title: title + ": " + report.subject, author: report.author)
#set text(font: "Libertinus Serif", size: 10pt, fill: ink, lang: "en", top-edge: 0.66em)
#set par(leading: 0.5em, spacing: 0.85em)
#set page(
  paper: "a4",
  margin: margin,
  header-ascent: 25%,
  header: if report.notice != "" {
    block(width: 100%, inset: 5pt, radius: 2pt, fill: colours.doubtful,
      align(center, text(size: 9pt, fill: white, weight: "bold", report.notice)))
  },
  footer: context text(size: 8pt, fill: muted)[
    #(title, if report.revision != "" { "revision " + report.revision } else { "" }, report.date, report.made).filter(it => it != "").join(" · ")
    #h(1fr) #counter(page).display("1 / 1", both: true)
  ],
)
#show heading.where(level: 1): it => block(
  above: 22pt, below: 10pt, width: 100%, inset: (bottom: 5pt), sticky: true,
  stroke: (bottom: 0.8pt + accent), text(size: 15pt, weight: "semibold", fill: accent, it.body),
)
#show heading.where(level: 2): it => block(
  above: 13pt, below: 6pt, sticky: true, text(size: 10.5pt, weight: "bold", it.body),
)
// A word that is wider than its place may break anywhere, with a hyphen.
#let to-fit(body, width) = body.replace(regex("[^\\s/-]{13,}"), found => {
  if measure(found.text).width > width { found.text.clusters().join("\u{ad}") } else { found.text }
})
#show regex("[+−]?\d[\d,.]* (± [\d,.]+|%)"): box

#let toned(body, tone) = text(
  fill: colours.at(tone), weight: if tone in ("plain", "muted") { "regular" } else { "bold" }, body,
)
#let titled(title) = if title != "" { heading(level: 2, title) }
#let caption(body) = if body != "" { block(above: 5pt, text(size: 8pt, fill: muted, body)) }

#let in-two-lines(title) = {
  let words = title.split(" ")
  if words.len() == 1 { return title }
  let halves(at) = (words.slice(0, at).join(" "), words.slice(at).join(" "))
  let splits = range(1, words.len()).map(halves)
  splits.sorted(key: lines => calc.max(..lines.map(str.len))).first().join("\n")
}

#let widest-title = 30mm
#let small(margin) = text(size: 7.5pt, fill: muted, margin)
#let head(title, is-split) = {
  let (first, ..rest) = title.split("\n")
  let lines = if is-split { in-two-lines(first) } else { first }
  text(size: 8.5pt, weight: "bold", context to-fit(lines, widest-title))
  for line in rest { linebreak() + text(size: 8.5pt, fill: muted, line) }
}
#let widest(bodies) = calc.max(0pt, ..bodies.map(body => measure(body).width))
#let gap = 4pt

// Column widths that fill the line, or a part of it if there are only two. Where the line is short,
// titles take two lines, and then margins go under their values.
// Margins of one width keep a column's values in line.
#let fit(data, line-width) = {
  let cells = array.zip(..data.rows)
  let values = cells.map(of => widest(of.map(it => (it.text, it.tone)).dedup().map(it => toned(..it))))
  let margins = cells.map(of => widest(of.map(it => it.margin).dedup().map(small)))
  let beside = margins.map(width => if width > 0pt { width + gap } else { 0pt })
  let under = margins.map(_ => 0pt)
  for (is-split, room) in ((false, beside), (true, beside), (true, under)) {
    let widths = data.header.enumerate().map(((x, title)) => 2.1 * gap + calc.max(
      measure(head(title, is-split)).width, values.at(x) + room.at(x), margins.at(x),
    ))
    if widths.sum() <= line-width {
      let whole = if widths.len() > 2 { line-width } else { calc.max(widths.sum(), 110mm) }
      let spare = (whole - widths.sum()) / widths.len()
      return (widths.map(width => width + spare), is-split, room, spare)
    }
  }
  // Too wide even so: numbers keep their room, and text wraps in the rest.
  let words(title) = title.split(regex("[ \n]")).map(word => head(word, false))
  let least = data.header.enumerate().map(((x, title)) => 2.1 * gap + calc.max(
    calc.min(widest(words(title)), widest-title), margins.at(x), if data.holds_text.at(x) { 0pt } else { values.at(x) },
  ))
  let wanted = least.enumerate().map(((x, width)) => calc.max(values.at(x) + 2.1 * gap - width, 0pt))
  let spare = line-width - least.sum()
  let widths = least.zip(wanted).map(((width, more)) => if spare < 0pt {
    width * (line-width / least.sum())
  } else if wanted.sum() > spare { width + spare * (more / wanted.sum()) } else {
    width + more + (spare - wanted.sum()) / least.len()
  })
  (widths, true, under, 0pt)
}

#let table-of(data, line-width) = {
  set text(size: 9pt, number-width: "tabular")
  set par(leading: 0.35em)
  context {
    let has-header = data.header.any(title => title != "")
    let (columns, is-split, room, spare) = if has-header { fit(data, line-width) } else {
      ((44mm, line-width - 44mm), false, (0pt, 0pt), 0pt)
    }
    let cell((x, it)) = table.cell(
      fill: if it.shade > 0 { accent.lighten(97% - 36% * calc.sqrt(calc.min(it.shade, 1))) },
      toned(to-fit(it.text, columns.at(x) - 2 * gap), it.tone) + if room.at(x) > 0pt {
        box(width: room.at(x), align(left, h(0.7 * gap) + small(it.margin)))
      } else if it.margin != "" {
        linebreak() + small(it.margin)
      },
    )
    // A title stands over the values, and not over their margins, as far as it has the room.
    let title-cell((x, title)) = {
      let body = head(title, is-split)
      let free = columns.at(x) - spare - 2.1 * gap - measure(body).width
      pad(right: calc.max(calc.min(room.at(x), free), 0pt), body)
    }
    let is-text = data.holds_text
    table(
      columns: columns,
      align: (x, y) => (
        (if has-header and y == 0 { bottom } else { top }) + if is-text.at(x) { left } else { right }
      ),
      inset: (x, y) => (
        y: 3.2pt,
        left: gap + if not is-text.at(x) { spare } else if not is-text.at(x - 1) and x > 0 {
          spare / 2
        } else { 0pt },
        right: gap,
      ),
      stroke: (x, y) => (
        top: if has-header and y <= 1 { 0.6pt + ink } else { 0.3pt + rule },
        bottom: if has-header { 0.6pt + ink } else { 0.3pt + rule },
      ),
      ..if has-header { (table.header(..data.header.enumerate().map(title-cell)),) },
      ..data.rows.map(row => row.enumerate().map(cell)).flatten(),
    )
  }
}

// A line never ends inside a word of a command, where the break would look like a part of it.
#let command(body, width) = text(font: "DejaVu Sans Mono", size: 7.5pt, context {
  body.split(" ").map(word => if measure(word).width < width { box(word) } else { word }).join(" ")
})

#let render(it, line-width) = if it.kind == "Banner" {
  let colour = if it.tone == "plain" { accent } else { colours.at(it.tone) }
  block(width: 100%, inset: (x: 12pt, y: 10pt), fill: colour.lighten(93%), stroke: (left: 3pt + colour), {
    block(below: 8pt, text(size: 16pt, weight: "bold", fill: colour, it.headline))
    text(size: 10.5pt, it.text)
  })
} else if it.kind == "Paragraph" {
  block(sticky: true, text(fill: colours.at(it.tone), context to-fit(it.text, line-width)))
} else if it.kind == "Points" {
  titled(it.title)
  set text(size: 9.5pt)
  list(marker: text(fill: muted)[•], spacing: 0.6em, ..it.items.map(((name, body)) => {
    if name != "" { strong(name + ": ") }
    let width = line-width - 12pt
    if it.are_commands { command(body, width) } else { context to-fit(body, width) }
  }))
} else if it.kind == "Table" {
  block(above: 13pt, below: 11pt, breakable: it.rows.len() > 15, {
    titled(it.title)
    table-of(it, line-width)
    caption(it.caption)
  })
} else {
  block(above: 10pt, width: 100%, breakable: false, {
    align(center, image(bytes(it.svg), format: "svg", width: page-width))
    caption(it.caption)
  })
}

#let lines-to-sign = block(breakable: false, above: 0pt, inset: (top: 28pt), grid(
  columns: (1fr,) * 3, column-gutter: 8mm, inset: (top: 3pt), stroke: (top: 0.5pt + ink),
  ..("Measured by", "Checked by", "Approved by").map(role => text(
    size: 7.5pt, fill: muted, role + ": name, signature and date",
  )),
))
#let title-block = block(below: 10pt, grid(
  columns: (1fr, auto), column-gutter: 8mm, align: (left + bottom, left + bottom),
  stack(
    spacing: 7pt,
    text(size: 20pt, weight: "semibold", fill: accent, title),
    text(size: 10pt, fill: muted, report.subject),
  ),
  {
    let facts = (
      ("Project", report.project), ("Author", report.author), ("Revision", report.revision),
      ("Date", report.date),
    ).filter(it => it.last() != "")
    set text(size: 9pt)
    context grid(
      columns: (auto, calc.min(widest(facts.map(it => it.last())), 55mm)),
      column-gutter: 7pt, row-gutter: 4pt,
      ..facts.map(((name, value)) => (text(fill: muted, name), value)).flatten(),
    )
  },
))
#let (summary, ..details) = report.sections
#let summary-at(width) = title-block + summary.blocks.map(it => render(it, width)).join()

// Whoever signs page one must see the whole summary, so a long one is set smaller. One that would
// be too small to read runs on, and the lines to sign follow it.
#let least-scale = 0.75
#context {
  let room = page-height - measure(lines-to-sign, width: page-width).height
  let wider(factor) = block(width: page-width / factor, summary-at(page-width / factor))
  let share = calc.min(room / measure(wider(1)).height, 1)
  // Longer lines save height too, so one of the first factors is often enough.
  let factor = (0.5, 0.75, 1).map(it => calc.max(calc.pow(share, it), least-scale)).find(
    it => measure(wider(it)).height * it <= room + 0.5pt,
  )
  if factor == none { summary-at(page-width) + lines-to-sign } else {
    scale(factor * 100%, origin: top + left, reflow: true, wider(factor))
    place(bottom, lines-to-sign)
    pagebreak()
  }
}
#for section in details {
  heading(level: 1, section.title)
  for it in section.blocks { render(it, page-width) }
}
