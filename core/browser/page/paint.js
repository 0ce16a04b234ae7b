// What is painted over and under a text, anywhere on the page, and whether the text stands out.

const BAND = 200;
const MOST_HIT_TESTS = 400;

class Paint {
  bands = new Map(); // The painted boxes by height on the page, so that a look-up meets only a few.
  grounds = new Map();
  hitTests = 0;

  constructor() {
    for (const element of everyElement()) {
      const style = getComputedStyle(element);
      const alpha = alphaOf(style.backgroundColor);
      const pictured = style.backgroundImage !== "none" || OPAQUE.has(element.localName);
      if (!alpha && !pictured && style.position !== "absolute") continue;
      const box = element.getBoundingClientRect();
      const first = Math.floor(box.top / BAND);
      for (let band = first; band * BAND < box.bottom && band < first + 1000; band++) {
        if (!this.bands.has(band)) this.bands.set(band, []);
        this.bands.get(band).push({ element, box, alpha });
      }
    }
  }

  // What shares the middle of an element's box, other than what holds it or is held by it.
  layersAt(element, { left, top, width, height }) {
    const [x, y] = [left + width / 2, top + height / 2];
    return (this.bands.get(Math.floor(y / BAND)) ?? []).filter(
      ({ element: other, box }) =>
        box.left <= x &&
        x < box.right &&
        box.top <= y &&
        y < box.bottom &&
        !holds(other, element) &&
        !holds(element, other),
    );
  }

  covers(element) {
    if (this.hitTests >= MOST_HIT_TESTS) return false;
    const layers = this.layersAt(element, element.getBoundingClientRect());
    if (!layers.some(({ alpha }) => alpha >= 0.5)) return false;
    this.hitTests++;
    return whileInWindow(element, covered);
  }

  // Whether a text is indented out of its box, has no colour, or has that of its background.
  hides(text, element, style) {
    const box = () => {
      const range = new Range();
      range.selectNode(text);
      return range.getBoundingClientRect();
    };
    if (Math.abs(parseFloat(style.textIndent)) >= 100) {
      const block = ancestry(element).find((one) => getComputedStyle(one).display !== "inline");
      const [inner, outer] = [box(), block.getBoundingClientRect()];
      const clips = getComputedStyle(block).overflowX !== "visible";
      const out = inner.right < outer.left - 500 || (clips && inner.left >= outer.right);
      // A picture in place of the words, such as a logo, says the same.
      if (out) return getComputedStyle(block).backgroundImage === "none";
    }
    const ink = style.webkitTextFillColor;
    const outlined = () => style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth);
    if (element instanceof SVGElement) return false;
    if (alphaOf(ink) < 0.05) {
      const fills = (outer) => getComputedStyle(outer).backgroundClip.includes("text");
      return !outlined() && !ancestry(element).some(fills);
    }
    if (!alike(ink, this.groundOf(element)) || outlined()) return false;
    const decorated = (outer) =>
      ["::before", "::after"].some((part) => getComputedStyle(outer, part).position === "absolute");
    // A picture or a panel may still lie between the text and its background.
    const base = ancestry(element).find((one) => alphaOf(getComputedStyle(one).backgroundColor));
    const within = (other) => !base || holds(base, other);
    if (this.layersAt(element, box()).some((layer) => within(layer.element))) return false;
    return !ancestry(element).filter(within).some(decorated);
  }

  // The plain colour behind an element, or nothing if it is a picture or a blend.
  groundOf(element) {
    if (!element) {
      const { colorScheme } = getComputedStyle(document.documentElement);
      return window === top && !colorScheme.includes("dark") ? "rgb(255, 255, 255)" : "";
    }
    if (!this.grounds.has(element)) {
      const style = getComputedStyle(element);
      const plain = style.backgroundImage === "none" && style.mixBlendMode === "normal";
      const own = alphaOf(style.backgroundColor) && style.backgroundColor;
      this.grounds.set(element, plain ? own || this.groundOf(parentOf(element)) : "");
    }
    return this.grounds.get(element);
  }
}

function alike(...colours) {
  const [one, other] = colours.map((colour) => /^rgb\((.*)\)/.exec(colour)?.[1].split(","));
  return !!one && !!other && one.every((part, at) => Math.abs(part - other[at]) < 6);
}

// Only what lies in the window can be hit-tested, so scroll there and back before a frame is drawn.
function whileInWindow(element, test) {
  if (pointsOf(element).length) return test(element);
  const scrolls = (outer) =>
    outer === document.scrollingElement || /auto|scroll/.test(getComputedStyle(outer).overflowY);
  const places = [...ancestry(element)].filter(scrolls).map((panel) => [panel, panel.scrollTop]);
  for (const [panel] of places) {
    const edge = panel === document.scrollingElement ? 0 : panel.getBoundingClientRect().top;
    const top = element.getBoundingClientRect().top - edge - panel.clientHeight / 2;
    panel.scrollBy({ top, behavior: "instant" });
  }
  const result = test(element);
  for (const [panel, top] of places) panel.scrollTo({ top, behavior: "instant" });
  return result;
}
