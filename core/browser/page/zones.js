// Sorts a page's lines into the zones of layout.py, and folds long runs of similar items.

const [DIALOG, MAIN, OTHER, MARGIN] = [0, 1, 2, 3];
const LANDMARKS = `nav, aside, footer, [role=navigation], [role=banner], [role=contentinfo],
  [role=complementary], header:not(main *, article *, section *)`;
const MARGIN_WORDS = new RegExp(
  "(^|[^a-z])(nav|navbar|navigation|menu|sidebar|footer|masthead|breadcrumbs?|related|share|" +
    "sharing|social|promo|ads?|advert|newsletter|toc|cookies?|recommended|trending)([^a-z]|$)",
);
const DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
const SMALL_PAGE = 2500;
const LONG_PAGE = 9000;

// The sum of a measure over any range of lines, in constant time.
function rangeSum(lines, measure) {
  const sums = [0];
  for (const line of lines) sums.push(sums.at(-1) + measure(line));
  return ({ from, to }) => sums[to] - sums[from];
}

// How strongly a line suggests the main content: prose and fields for, bare links against.
function weightOf(line) {
  if (line.frame !== undefined) return line.share > 0.3 ? 3000 * line.share : 0;
  if (line.fields) return 50 * line.fields;
  const ideographs = line.text.match(/[\u3040-\u9fff\uac00-\ud7af]/g)?.length ?? 0;
  const plain = Math.max(0, line.size - line.linked) * (1 + (1.5 * ideographs) / (line.size || 1));
  if (line.linked > 2 * plain) return -0.3 * line.linked;
  return plain >= 60 || line.row || line.verbatim ? plain : 0.3 * plain;
}

function assignZones({ lines, boxes, blocked }) {
  const assign = ({ from, to }, zone, only) => {
    for (const line of lines.slice(from, to)) if (!only || line.zone === only) line.zone = zone;
  };
  for (const line of lines) {
    line.size = withoutDetails(line.text).length;
    Object.assign(line, { weight: weightOf(line), zone: blocked ? DIALOG : OTHER });
  }
  const page = { from: 0, to: lines.length };
  const size = rangeSum(lines, (line) => line.size);
  const prose = rangeSum(lines, (line) => Math.max(0, line.weight));
  const small = size(page) < SMALL_PAGE;
  for (const box of blocked ? [] : boxes) {
    const { element } = box;
    const names = classAndId(element).replace(/([a-z])([A-Z])/g, "$1 $2");
    const hinted = !small && MARGIN_WORDS.test(names.toLowerCase());
    if (element.matches(DIALOGS) && getComputedStyle(element).position !== "static") {
      assign(box, DIALOG);
    } else if (element.matches(LANDMARKS) || (hinted && !element.querySelector("h1"))) {
      const minor = prose(box) <= prose(page) * (element.matches(LANDMARKS) ? 0.7 : 0.4);
      if (minor && !element.querySelector("main")) assign(box, MARGIN, OTHER);
    }
  }
  assign(small ? page : mainRange(lines, boxes, page), MAIN, OTHER);
  fold(lines, boxes, page, size);
}

// The range of lines that holds the page's main content.
function mainRange(lines, boxes, page) {
  const content = rangeSum(lines, (line) => (line.zone === OTHER ? line.size : 0));
  const prose = rangeSum(lines, (line) => (line.zone === OTHER ? Math.max(0, line.weight) : 0));
  const score = rangeSum(lines, (line) => (line.zone === OTHER ? line.weight : 0));
  const best = (among, by) => among.reduce((a, b) => (by(b) > by(a) ? b : a), among[0]);
  const matching = (selector) => boxes.filter(({ element }) => element.matches(selector));
  const declared = best(matching("main, [role=main]"), prose);
  const largeEnough = (box) => box && content(box) >= Math.min(1000, 0.2 * content(page));
  let main =
    largeEnough(declared) && prose(declared) >= 0.25 * prose(page) ? declared : best(boxes, score);
  if (!largeEnough(main)) main = page;
  // The title often stands just outside the body of an article, or below a band of teasers.
  const titles = matching("h1").filter(({ from }) => lines[from].zone === OTHER && from < main.to);
  const inside = titles.find(({ from }) => from >= main.from);
  if (inside) {
    const lead = { from: main.from, to: inside.from };
    const teasers = content(lead) > 500 && prose(lead) < Math.min(1000, 0.2 * prose(main));
    return teasers ? { ...main, from: inside.from } : main;
  }
  const title = titles.at(-1);
  if (!title) return main;
  // Long comments can outweigh the article that stands between them and the title.
  const gap = { from: title.from, to: main.from };
  const near = content(gap) < (main === declared ? 500 : 2500);
  if (near || prose(gap) > 0.3 * content(gap)) return { ...main, from: title.from };
  lines[title.from].zone = MAIN;
  return main;
}

// Mark the tail of each long run of similar items, which then goes on a later page of the scan.
function fold(lines, boxes, page, size) {
  const linked = rangeSum(lines, (line) => line.linked);
  const entries = rangeSum(lines, (line) => line.entries ?? 0);
  const body = rangeSum(lines, (line) => (line.zone === MAIN ? Math.max(0, line.weight) : 0));
  const byParent = Map.groupBy(boxes, ({ element }) => parentOf(element));
  for (const siblings of byParent.values()) {
    for (const items of Map.groupBy(siblings, ({ element }) => element.localName).values()) {
      const run = { from: items[0].from, to: items.at(-1).to };
      const own = items.reduce((sum, item) => sum + size(item), 0);
      const alike =
        own > 0.9 * size(run) && items.every((item) => size(item) < (5 * own) / items.length + 50);
      if (items.length < 15 || !alike || items[0].element.localName === "p") continue;
      const links = linked(run) > 0.7 * own;
      const besideProse = body(page) - body(run) > 4000 && size(page) > LONG_PAGE;
      let first;
      if (links && own > 600 && !entries(run) && (lines[run.from].zone > OTHER || besideProse))
        first = 8;
      else if (own > LONG_PAGE)
        first = items.findIndex(({ from }) => size({ ...run, to: from }) > 7500);
      if (!(first >= 5) || lines[items[first].from].folded) continue;
      for (const line of lines.slice(items[first].from, run.to)) line.folded = true;
      lines[items[first].from - 1].more = items.length - first;
    }
  }
}
