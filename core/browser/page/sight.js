// What a person would see of the page: which elements are hidden, and which are covered.

const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.getRootNode().host;

function* ancestry(element) {
  for (let at = element; at; at = parentOf(at)) yield at;
}

const holds = (outer, inner) => [...ancestry(inner)].includes(outer);

const alphaOf = (colour) => +(/(?:^rgba.*,|\/) ([\d.]+)\)$/.exec(colour)?.[1] ?? 1);

function childrenOf(element) {
  if (element.localName === "details" && !element.open) {
    return element.querySelectorAll(":scope > summary");
  }
  const slotted = element.localName === "slot" ? element.assignedNodes() : [];
  return slotted.length ? slotted : (element.shadowRoot ?? element).childNodes;
}

function* everyElement(root = document) {
  for (const element of root.querySelectorAll("*")) {
    yield element;
    if (element.shadowRoot) yield* everyElement(element.shadowRoot);
  }
}

const CLIPPED_AWAY =
  /^(inset\(([5-9]\d%\)|[^r(]*100%)|circle\(0(px|%)|polygon\((0(px|%),? ?)+\))/;

// Whether this element hides itself and all that it holds.
function conceals(element, style) {
  if (style.display === "none" || style.contentVisibility === "hidden") return true;
  if (style.display === "contents" || element.matches("html, body")) return false;
  const placed = style.position === "absolute" || style.position === "fixed";
  const clips = style.overflowX !== "visible" || style.overflowY !== "visible";
  const warped = style.transform !== "none" || style.scale !== "none" || style.translate !== "none";
  const moved = warped || style.position !== "static" || parseFloat(style.marginLeft) < -500;
  const clear = style.opacity === "0" && !element.matches("select, input:not([type=text])");
  const cut = CLIPPED_AWAY.test(style.clipPath);
  if (!clips && !moved && !clear && !cut) return false;
  const box = element.getBoundingClientRect();
  const flat = warped && (box.width < 1 || box.height < 1);
  if (clear || cut || (flat && element.offsetWidth && element.offsetHeight)) {
    // Many pages bring their lower sections in as the reader scrolls to them.
    const prepared = style.animationName !== "none" || style.willChange !== "auto";
    const enters = parseFloat(style.transitionDuration) || prepared || (clear && warped && !flat);
    if (placed || !enters || box.top < innerHeight) return true;
  }
  if (clips && style.display !== "inline" && Math.min(box.width, box.height) <= 1) return true;
  if (placed && /^rect\(([01]px,? ?){4}\)/.test(style.clip)) return true;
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
  for (const outer of ancestry(element)) {
    right += Math.abs(outer.scrollLeft) + (style.direction === "rtl" ? outer.scrollWidth : 0);
    bottom += outer.scrollTop;
  }
  return right <= 0 || bottom < 0;
}

function visible(element) {
  if (!element.checkVisibility({ visibilityProperty: true })) return false;
  return ![...ancestry(element)].some((outer) => conceals(outer, getComputedStyle(outer)));
}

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
    for (const over of ancestry(topmost(x, y))) {
      if (over === element) return false;
      if (holds(over, element)) break;
      const style = getComputedStyle(over);
      if (/fixed|sticky/.test(style.position) && scrolls()) return false;
      opaque = (opaque || alphaOf(style.backgroundColor) >= 0.5) && style.opacity >= 0.5;
    }
    return opaque && element.getRootNode().elementsFromPoint(x, y).includes(element);
  };
  return points.length > 0 && points.every(coveredAt);
}

// When a dialog or a backdrop shuts off the page, the elements that stand in front.
function foreground() {
  const [x, y] = [innerWidth / 2, innerHeight / 2];
  const modal = [...ancestry(topmost(x, y))].find((element) => element.matches("dialog:modal"));
  if (modal) return [modal];
  const fills = (element) => {
    const { position } = getComputedStyle(element);
    const height = position === "fixed" ? innerHeight : document.documentElement.scrollHeight;
    const box = element.getBoundingClientRect();
    const large = box.width >= innerWidth * 0.95 && box.height >= height * 0.95;
    return large && /fixed|absolute/.test(position) && !element.matches("html, body");
  };
  const stack = document.elementsFromPoint(x, y);
  const veil = stack.find(fills);
  if (!veil) return [];
  const spots = [
    [x, y],
    [x, 30],
    [30, 30],
    [x / 2, y / 2],
  ];
  const hidesSomething = spots.some((spot) => {
    const layers = document.elementsFromPoint(...spot);
    const below = layers.includes(veil) ? layers.slice(layers.indexOf(veil)) : [];
    return below.some((element) => !holds(element, veil) && !holds(veil, element));
  });
  const locks = getComputedStyle(veil).position === "fixed" && !veil.childElementCount;
  const dims = /^rgba.*, 0\.\d+\)$/.test(getComputedStyle(veil).backgroundColor);
  if (!hidesSomething && !(locks && dims)) return [];
  const front = [veil];
  for (const element of everyElement()) {
    if (getComputedStyle(element).position === "static") continue;
    if (holds(element, veil) || front.some((outer) => holds(outer, element))) continue;
    if (pointsOf(element).some((point) => holds(element, topmost(...point)))) front.push(element);
  }
  return front;
}
