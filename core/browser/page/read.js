// One pass over the page as it is drawn, which turns it into lines of text.

// `linked` counts the characters in links and buttons, and `entries` the fields that take a value.
const emptyLine = () => ({ text: "", linked: 0, fields: 0, entries: 0 });
const singleSpaced = (text) => text.replace(/ +/g, " ").trim();

class PageReader {
  lines = [];
  boxes = []; // Each element with the range of lines that it holds, inner ones first.
  controls = [];
  frames = [];
  line = emptyLine();
  prefix = "";
  oneLine = 0; // Above zero inside a control or a table row, whose blocks share one line.
  inLabel = 0; // Above zero inside a label, whose words its field shows.
  spans = new Map(); // For each group of rows, the cells that reach down into its next row.
  inControl = 0;
  markers = new ListMarkers();
  margin = ""; // What every line begins with, inside a quotation or a list within a list.
  depth = 0; // Of lists that show their markers.
  marks = []; // Those that are open, each with where it begins in the current line.
  notes = new Notes();
  closedLines = []; // They follow the current line.

  // With `closed`, the roots are read as if they were open. Nothing in them has a place or a size.
  constructor(roots, layers, { textOnly = false, keyword = "", closed, openers = new Openers() }) {
    Object.assign(this, { roots, layers, textOnly, closed, openers });
    this.keyword = keyword.toLowerCase();
    for (const root of roots) this.element(root);
    this.endLine();
  }

  endLine(more = {}) {
    if (this.oneLine) return void (this.line.text += " ");
    for (const open of this.marks.toReversed()) {
      if (!more.row) this.mark(open);
      open.from = 0;
    }
    const text = more.verbatim ? this.line.text.trimEnd() : singleSpaced(this.line.text);
    if (text[0] === "\x01" && !withoutDetails(text).trim()) {
      this.lines.push({ ...this.line, ...more, text }); // What may be left out takes no prefix.
    } else if (/[^\s|]/.test(text)) {
      this.lines.push({ ...this.line, ...more, text: this.margin + this.prefix + text });
      this.prefix = "";
    }
    for (const text of this.closedLines.splice(0)) this.lines.push({ ...emptyLine(), text });
    this.line = emptyLine();
  }

  mark({ mark, from }) {
    this.line.text = this.line.text.slice(0, from) + marked(this.line.text.slice(from), mark);
  }

  // Return what `write` adds as one string, and leave the current line as it was.
  capture(write) {
    const before = this.line.text;
    this.line.text = "";
    this.oneLine++;
    write();
    this.oneLine--;
    const text = this.line.text;
    this.line.text = before;
    return text;
  }

  children(element, style) {
    let shown;
    const whole = this.closed && element.localName === "details";
    for (const node of whole ? element.childNodes : childrenOf(element)) {
      if (node.nodeType === Node.ELEMENT_NODE) this.element(node);
      if (node.nodeType !== Node.TEXT_NODE || this.inLabel || node === this.takenLabel) continue;
      if (/\S/.test(node.data) && !this.closed) {
        const drawn = style.visibility === "visible" && style.fontSize !== "0px";
        shown ??= drawn && !this.layers.covers(element);
        if (!shown || this.layers.hides(node, element, style)) continue;
      }
      if (style.whiteSpaceCollapse === "collapse" || this.oneLine) {
        this.line.text += collapsed(node.data);
        continue;
      }
      node.data.split("\n").forEach((part, index) => {
        if (index) this.endLine({ verbatim: true });
        this.line.text += part.replace(/[\0-\x08]/g, "");
      });
    }
  }

  element(element) {
    const tag = element.localName;
    if (SKIPPED_TAGS.has(tag)) return;
    if (tag === "br") return this.endLine({ verbatim: !!element.closest("pre") });
    const style = getComputedStyle(element);
    if (this.closed) {
      const nested = style.display === "none" && !this.roots.includes(element);
      if (nested && !this.openers.canOpen(element)) return;
    } else if (hidesContent(element, style)) {
      if (this.isShownByLabel(element)) this.control(element, style, element.type);
      return this.searchClosed(element);
    } else if (this.keyword && style.visibility !== "visible") {
      const outermost = parentOf(element)?.checkVisibility({ visibilityProperty: true });
      if (outermost) this.searchClosed(element);
    }
    const block = !/^(inline|contents|ruby|math)/.test(style.display);
    const spaced = style.display !== "inline" || parseFloat(style.marginLeft) > 0;
    if (block) this.endLine();
    else if (spaced && style.display !== "contents") this.line.text += " ";
    const from = this.lines.length;
    const { margin, depth } = this;
    const prefixed = block && this.beginBlock(element, style);
    const marks = marksOf(element, style).map((mark) => ({ mark, from: this.line.text.length }));
    this.marks.push(...marks);
    this.content(element, style);
    for (let open = marks.length; open > 0; open--) this.mark(this.marks.pop());
    if (tag === "details" && !element.open) this.searchClosed(element);
    if (block) this.endLine({ verbatim: style.whiteSpaceCollapse === "preserve" });
    else if (style.display.startsWith("inline-") || parseFloat(style.marginRight) > 0) {
      this.line.text += " ";
    }
    Object.assign(this, { margin, depth, prefix: prefixed ? "" : this.prefix });
    if (this.lines.length > from) this.boxes.push({ element, from, to: this.lines.length });
  }

  content(element, style) {
    const tag = element.localName;
    const shown = this.closed || style.visibility === "visible";
    const kind = shown && kindOf(element, style);
    if (kind && !this.textOnly) return this.control(element, style, kind);
    if (tag === "iframe" || tag === "frame") return shown && !this.closed && this.frame(element);
    if (element.matches(FIELDS)) {
      if (shown && isChoice(element)) this.line.text += element.checked ? " [x] " : " [ ] ";
      return;
    }
    if (shown && !this.inLabel && this.withoutWords(element)) return;
    if (MEDIA_TAGS.has(tag) && !element.querySelector("text")) return;
    if (!this.oneLine && (style.display === "table-row" || element.role === "row")) {
      const above = this.spans.get(parentOf(element)) ?? [];
      const columns = above.map((cell) => cell?.rows > 1 && { ...cell, rows: cell.rows - 1 });
      this.spans.set(parentOf(element), columns);
      if (this.isData(element, columns)) return this.row(element, columns);
    }
    const field = tag === "label" && !this.textOnly && element.control;
    const labelsField = field && isField(field) && (visible(field) || this.isShownByLabel(field));
    this.inLabel += labelsField ? 1 : 0;
    this.children(element, style);
    this.inLabel -= labelsField ? 1 : 0;
    if (!shown || this.inLabel || this.inControl) return;
    this.line.text += this.notes.on(element, this.keyword);
  }

  // Write what an element shows other than by its text, and tell whether that is all of it.
  withoutWords(element) {
    const equation = equationOf(element);
    this.line.text += equation;
    if (equation || this.inControl) return !!equation;
    if (element.matches(GAUGES)) {
      this.line.text += ` ${gaugeName(element)} `;
      return !element.role;
    }
    // In a table, a tick or a flag is often all that its cell says.
    const icon = this.oneLine && !element.firstChild && givenName(element);
    if (icon || MEDIA_TAGS.has(element.localName) || element.role === "img") {
      const { text, minor } = mediaName(element);
      const alone = this.oneLine && !element.closest("td, th")?.textContent.trim();
      if (text && (alone || !minor)) this.line.text += ` ${text} `;
      else if (text && !this.textOnly) this.line.text += ` ${optional(text)} `;
    }
    return false;
  }

  // If something closed holds the keyword, add its text, and say how it opens.
  searchClosed(element) {
    if (!this.keyword.trim() || this.closed) return;
    const words = this.keyword.split(/\s+/).filter(Boolean);
    const holds = (text) => words.every((word) => text.includes(word));
    if (!holds(collapsed(element.textContent).toLowerCase())) return;
    if (!this.openers.canOpen(element)) return;
    const options = { textOnly: true, closed: true, openers: this.openers };
    const { lines } = new PageReader([element], this.layers, options);
    const shownAlready = element.localName === "details" && element.querySelector("summary");
    const advice = this.openers.advice(element);
    for (const { text } of lines) {
      if (shownAlready && text === trimmed(shownAlready.textContent)) continue;
      const hit = holds(text.replace(/[_^]\{|\}/g, "").toLowerCase());
      this.closedLines.push(marked(text, labelled("hidden")) + (hit ? ` ${advice}` : ""));
    }
  }

  // Set what a block's lines begin with, and tell whether its first has a prefix of its own.
  beginBlock(element, style) {
    const marker = element.localName === "summary" ? "" : this.markers.of(element, style);
    if (this.oneLine) {
      if (marker.length > 1 && !this.inControl) this.line.text += `${marker} `;
      return false;
    }
    if (element.localName === "blockquote" && this.margin.length < 20) this.margin += "> ";
    const level = /^h([1-6])$/.exec(element.localName)?.[1];
    const heading = (level || element.role === "heading") && `${"#".repeat(level ?? 2)} `;
    // An item may begin with a heading or a list, and keeps its number then.
    const number = /\w\. $/.test(this.prefix) ? this.prefix.trimStart() : "";
    if (heading) this.prefix = heading + (marker.length > 1 ? `${marker} ` : number);
    else if (marker) this.prefix = `${number || "  ".repeat(Math.min(this.depth, 8))}${marker} `;
    this.depth += marker ? 1 : 0;
    return !!(heading || marker);
  }

  // Styled forms hide the real box or file field, and show its label or a button instead.
  isShownByLabel(element) {
    if (this.textOnly || element.localName !== "input") return false;
    if (element.type === "file") return true;
    return isChoice(element) && hasVisibleLabel(element);
  }

  // Tells a row of data from a row of a layout table.
  isData(row, columns) {
    const spanned = columns.some(Boolean) || row.firstElementChild?.rowSpan > 1;
    if (row.childElementCount < (spanned ? 1 : 2)) return false;
    if (row.querySelector("table, h1, h2, form, pre")) return false;
    return row.querySelectorAll("p, li, br").length < 8 + row.childElementCount;
  }

  // A cell that spans rows is repeated in each, so that every row can be read by itself.
  row(element, columns) {
    const texts = columns.map((cell) => (cell?.text?.length > 200 ? "(as above)" : cell?.text));
    let at = 0;
    const cells = [...element.children].filter((cell) => this.closed || cell.checkVisibility());
    for (const cell of cells) {
      const own = this.capture(() => this.element(cell)).trim();
      const words = this.marks.reduceRight((text, { mark }) => marked(text, mark), own);
      const text = words.replace(/(\x01[^\x01\x02\n]*\x02)|\|/g, (_, detail) => detail ?? "\\|");
      const rows = +(cell.rowSpan ?? cell.ariaRowSpan ?? 1) || Infinity;
      while (columns[at]) at++;
      for (let n = 0; n < Math.min(cell.colSpan ?? cell.ariaColSpan ?? 1, 20); n++, at++) {
        texts[at] = n ? "" : text;
        columns[at] = { text: texts[at], rows };
      }
    }
    this.line.text += `| ${texts.slice(0, columns.findLastIndex(Boolean) + 1).join(" | ")} |`;
    this.endLine({ row: true });
  }

  frame(element) {
    const { width, height } = element.getBoundingClientRect();
    if (Math.min(width, height) < 10 || this.layers.covers(element)) return;
    this.endLine();
    const frame = this.frames.push(element) - 1;
    const share = Math.min(1, (width * height) / (innerWidth * innerHeight));
    this.lines.push({ text: ariaName(element) || trimmed(element.title), linked: 0, frame, share });
  }

  control(element, style, kind) {
    const field = isField(element);
    if (!/checkbox|radio|file/.test(kind) && this.layers.covers(element)) return;
    const [inLabel, linked] = [this.inLabel, this.line.linked];
    let name = "";
    this.inLabel = 0;
    if (kind === "editor" || (kind === "treeitem" && element.querySelector("[role=group]"))) {
      // These hold whole blocks, which follow on lines of their own.
      name = ariaName(element) || trimmed(element.dataset.placeholder);
      this.controls.push({ element, name: name || nearbyWords(element) });
      this.line.text += ` ${formatControl(element, kind, name)} `;
      this.line.fields += kind === "editor";
      this.children(element, style);
      return void (this.inLabel = inLabel);
    }
    if (field) name = this.takeLabel(fieldName(element), element);
    else if (element.localName === "input") name = trimmed(element.value);
    else if (!MEDIA_TAGS.has(element.localName)) {
      this.inControl++;
      name = this.capture(() => this.children(element, style));
      this.inControl--;
    }
    this.inLabel = inLabel;
    const words = singleSpaced(name);
    const meaningful = words && (field || words.length > 2 || /[\p{L}\p{N}]/u.test(words));
    let label = meaningful && !/^[x×]$/i.test(words) ? words : iconName(element) || words;
    const accessibleName = field ? "" : ariaName(element) || labelText(element);
    const holdsValue = /combobox|textbox|slider|checkbox|switch/.test(kind);
    if (holdsValue && accessibleName !== label) label = `${accessibleName} ${label}`.trim();
    if (!label && kind === "clickable" && !element.getBoundingClientRect().height) return;
    // Other controls without visible words still show a shape or an icon, and keep their name.
    const bare = kind === "link" && !words && label && !element.firstElementChild;
    if (bare && element.textContent.trim() && style.backgroundImage === "none") {
      const drawn = pseudoStyles(element).some(({ content }) => content !== "none");
      if (!accessibleName && !drawn) return;
    }
    // Footnote marks and the anchors of headings lead nowhere new.
    const isMark = kind === "link" && !accessibleName && /^(\[\w+\]|[#¶§^↑]?)$/.test(words);
    if (isMark && targetOf(element)[0] === "#") {
      return void (this.line.text += words.length > 1 ? words : "");
    }
    label ||= element.type === "submit" && !element.firstChild ? "Submit" : markupName(element);
    this.controls.push({ element, name: label, accessibleName });
    const text = formatControl(element, kind, label, this.keyword);
    const gap = (edge) => (field || kind !== "link" || edge.test(name) ? " " : "");
    // A link with no words is nearly always a picture beside a link that has them.
    const minor = kind === "link" && !words && element.querySelector("img");
    const shown = minor && !this.oneLine ? optional(withDetails(text)) : text;
    this.line.text += gap(/^ /) + shown + gap(/ $/);
    this.line.linked = linked + (field || minor ? 0 : withoutDetails(text).length);
    this.line.fields += field || /checkbox|radio|switch|combobox|textbox/.test(kind);
    this.line.entries += field && !isChoice(element);
    this.line.submits ||= (element.type === "submit" && !!element.form) || !!fieldsBehind(element);
  }

  // Take a field's label out of the text beside it, so that it is not shown twice.
  takeLabel(name, field) {
    if (name && trimmed(field.nextSibling?.data) === name) this.takenLabel = field.nextSibling;
    const [before, last] = [this.line.text.trim(), this.lines.at(-1)];
    if (name && before === name) this.line.text = "";
    else if (name && !before && !this.oneLine && last?.text === name) last.text = "";
    return name;
  }
}

// Read the dialog that blocks the page, or else the whole page.
function walk(options) {
  indexLabels();
  const layers = new Layers();
  const dialog = new PageReader(foreground(), layers, options);
  if (dialog.lines.length) return Object.assign(dialog, { blocked: true });
  return new PageReader([document.documentElement].filter(Boolean), layers, options);
}

// The source of a document that is not a page: JSON, plain text or XML.
function sourceText() {
  if (/html|svg|^video|^audio/.test(document.contentType)) return null;
  if (/^image/.test(document.contentType))
    return "An image. To see it, take a screenshot() and read that.";
  const xml = document.getElementById("webkit-xml-viewer-source-xml");
  return xml?.innerHTML ?? document.querySelector("body > pre")?.textContent ?? null;
}
