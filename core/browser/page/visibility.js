// What a person would see of the page: which elements are hidden, and which are covered.

const SKIPPED_TAGS = new Set("head script style noscript template datalist rt rp title".split(" "));
const MEDIA_TAGS = new Set(["svg", "img", "canvas", "video", "audio", "object", "embed"]);

const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;

// The element itself comes first. Unlike the DOM's own methods, these cross shadow roots.
function* ancestors(element) {
  for (let at = element; at; at = parentOf(at)) yield at;
}

const contains = (outer, inner) => ancestors(inner).some((one) => one === outer);
const unrelated = (one, other) => !contains(one, other) && !contains(other, one);
const closestStyled = (inner, test) => ancestors(inner).find((one) => test(getComputedStyle(one)));
const isScrollable = (element) => /auto|scroll/.test(getComputedStyle(element).overflowY);
const classAndId = (element) => `${element.getAttribute("class")} ${element.getAttribute("id")}`;
const pseudoStyles = (element) =>
  ["::before", "::after"].map((part) => getComputedStyle(element, part));
const middleOf = ({ left, top, width, height }) => [left + width / 2, top + height / 2];
const alphaOf = (colour) => +(/(?:^rgba.*,|\/) ([\d.]+)\)$/.exec(colour)?.[1] ?? 1);

function childrenOf(element) {
  const closed = element.localName === "details" && !element.open;
  if (closed) return [...element.querySelectorAll(":scope > summary")];
  const slotted = element.localName === "slot" ? element.assignedNodes() : [];
  return slotted.length ? slotted : [...(element.shadowRoot ?? element).childNodes];
}

function* everyElement(root = document) {
  for (const element of root.querySelectorAll("*")) {
    yield element;
    if (element.shadowRoot) yield* everyElement(element.shadowRoot);
  }
}

const CLIPPED_AWAY =
  /^(inset\(([5-9]\d%\)|[^r(]*100%)|circle\(0(px|%)|polygon\((0(px|%),? ?)+\))/;

// Whether this element hides itself and everything inside it.
function hidesContent(element, style) {
  if (style.display === "none" || style.contentVisibility === "hidden") return true;
  if (style.display === "contents" || element.matches("html, body")) return false;
  const positioned = style.position === "absolute" || style.position === "fixed";
  const clips = style.overflowX !== "visible" || style.overflowY !== "visible";
  const transformed = [style.transform, style.scale, style.translate].some((one) => one !== "none");
  const moved = transformed || style.position !== "static" || parseFloat(style.marginLeft) < -500;
  const transparent = style.opacity === "0" && !element.matches("select, input:not([type=text])");
  const cut = CLIPPED_AWAY.test(style.clipPath);
  if (!clips && !moved && !transparent && !cut) return false;
  const box = element.getBoundingClientRect();
  const flat = transformed && (box.width < 1 || box.height < 1);
  if (transparent || cut || (flat && element.offsetWidth && element.offsetHeight)) {
    // Many pages bring their lower sections in as the reader scrolls to them.
    const prepared = style.animationName !== "none" || style.willChange !== "auto";
    const slides = transparent && transformed && !flat;
    const fadesIn = parseFloat(style.transitionDuration) || prepared || slides;
    if (positioned || !fadesIn || box.top < innerHeight) return true;
  }
  if (clips && style.display !== "inline" && Math.min(box.width, box.height) <= 1) return true;
  if (positioned && /^rect\(([01]px,? ?){4}\)/.test(style.clip)) return true;
  if (!moved || !box.width) return false;
  if (style.position === "fixed" && (box.left >= innerWidth || box.top >= innerHeight)) return true;
  if (box.left > 2 * innerWidth) {
    // The far columns of a wide grid lie within their parent, or follow on from a neighbour.
    const gap = (other) => box.left - other?.getBoundingClientRect().right;
    const step = gap(element.previousElementSibling);
    if (gap(parentOf(element)) > innerWidth && !(step > -2 && step < innerWidth)) return true;
  }
  if (box.right > 0 && box.bottom > 0) return false;
  let [right, bottom] = [box.right, box.bottom];
  for (const outer of ancestors(element)) {
    right += Math.abs(outer.scrollLeft) + (style.direction === "rtl" ? outer.scrollWidth : 0);
    bottom += outer.scrollTop;
  }
  return right <= 0 || bottom < 0;
}

function visible(element) {
  if (!element.checkVisibility({ visibilityProperty: true })) return false;
  return !ancestors(element).some((outer) => hidesContent(outer, getComputedStyle(outer)));
}

// The element that a click at this point would reach.
function topmost(x, y) {
  let hit = document.elementFromPoint(x, y);
  for (let inner; (inner = hit?.shadowRoot?.elementFromPoint(x, y)) && inner !== hit;) hit = inner;
  return hit;
}

// Points of an element that lie in the window, its middle first.
function pointsOf(element) {
  return [...element.getClientRects()].slice(0, 3).flatMap((box) => {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (right <= left || bottom <= top) return [];
    return [0.5, 0.1, 0.9].map((at) => [left + (right - left) * at, top + (bottom - top) * at]);
  });
}

// Whether something opaque lies over the whole element, and would stay there on scrolling.
function covered(element) {
  const points = pointsOf(element);
  const scrolls = () => document.documentElement.scrollHeight > innerHeight;
  const coveredAt = ([x, y]) => {
    let opaque = false;
    for (const over of ancestors(topmost(x, y))) {
      if (over === element) return false;
      if (contains(over, element)) break;
      const style = getComputedStyle(over);
      if (/fixed|sticky/.test(style.position) && scrolls()) return false;
      opaque = (opaque || alphaOf(style.backgroundColor) >= 0.5) && style.opacity >= 0.5;
    }
    return opaque && element.getRootNode().elementsFromPoint(x, y).includes(element);
  };
  return points.length > 0 && points.every(coveredAt);
}

// When a dialog or a backdrop blocks the page, the elements in front of it.
function foreground() {
  const [x, y] = [innerWidth / 2, innerHeight / 2];
  const modal = ancestors(topmost(x, y)).find((element) => element.matches("dialog:modal"));
  if (modal) return [modal];
  const fills = (element) => {
    const { position } = getComputedStyle(element);
    const height = position === "fixed" ? innerHeight : document.documentElement.scrollHeight;
    const box = element.getBoundingClientRect();
    const large = box.width >= innerWidth * 0.95 && box.height >= height * 0.95;
    return large && /fixed|absolute/.test(position) && !element.matches("html, body");
  };
  const stack = document.elementsFromPoint(x, y);
  const backdrop = stack.find(fills);
  if (!backdrop) return [];
  const spots = [
    [x, y],
    [x, 30],
    [30, 30],
    [x / 2, y / 2],
  ];
  const hidesSomething = spots.some((spot) => {
    const layers = document.elementsFromPoint(...spot);
    const below = layers.includes(backdrop) ? layers.slice(layers.indexOf(backdrop)) : [];
    return below.some((element) => unrelated(element, backdrop));
  });
  const locks = getComputedStyle(backdrop).position === "fixed" && !backdrop.childElementCount;
  const dims = /^rgba.*, 0\.\d+\)$/.test(getComputedStyle(backdrop).backgroundColor);
  if (!hidesSomething && !(locks && dims)) return [];
  const front = [backdrop];
  for (const element of everyElement()) {
    if (getComputedStyle(element).position === "static") continue;
    if (contains(element, backdrop) || front.some((outer) => contains(outer, element))) continue;
    if (pointsOf(element).some((at) => contains(element, topmost(...at)))) front.push(element);
  }
  return front;
}
