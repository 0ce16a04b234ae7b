// Finds text that cannot be read because it is covered or has the colour of its background.

const BAND = 200; // Pixels.
const MOST_HIT_TESTS = 400;

class Layers {
  bands = new Map(); // The painted boxes by height on the page, so that a look-up meets only a few.
  backgrounds = new Map();
  hitTests = 0;

  constructor() {
    for (const element of everyElement()) {
      const style = getComputedStyle(element);
      const alpha = alphaOf(style.backgroundColor);
      const hasPicture = style.backgroundImage !== "none" || MEDIA_TAGS.has(element.localName);
      if (!alpha && !hasPicture && style.position !== "absolute") continue;
      const box = element.getBoundingClientRect();
      const first = Math.floor(box.top / BAND);
      for (let band = first; band * BAND < box.bottom && band < first + 1000; band++) {
        if (!this.bands.has(band)) this.bands.set(band, []);
        this.bands.get(band).push({ element, box, alpha });
      }
    }
  }

  // The painted boxes at the middle of an element, other than its ancestors and descendants.
  layersAt(element, [x, y]) {
    return (this.bands.get(Math.floor(y / BAND)) ?? [])
      .filter(({ box }) => box.left <= x && x < box.right && box.top <= y && y < box.bottom)
      .filter((layer) => unrelated(layer.element, element));
  }

  covers(element) {
    if (this.hitTests >= MOST_HIT_TESTS) return false;
    const layers = this.layersAt(element, middleOf(element.getBoundingClientRect()));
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
      const block = closestStyled(element, ({ display }) => display !== "inline");
      const [inner, outer] = [box(), block.getBoundingClientRect()];
      const clips = getComputedStyle(block).overflowX !== "visible";
      const out = inner.right < outer.left - 500 || (clips && inner.left >= outer.right);
      // A picture in place of the words, such as a logo, says the same.
      if (out) return getComputedStyle(block).backgroundImage === "none";
    }
    const colour = style.webkitTextFillColor;
    const outlined = () => style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth);
    if (element instanceof SVGElement) return false;
    if (alphaOf(colour) < 0.05) {
      return !outlined() && !closestStyled(element, (outer) => /text/.test(outer.backgroundClip));
    }
    if (!similarColours(colour, this.backgroundOf(element)) || outlined()) return false;
    const decorated = (outer) => pseudoStyles(outer).some((one) => one.position === "absolute");
    // A picture or a panel may still lie between the text and its background.
    const base = closestStyled(element, (outer) => alphaOf(outer.backgroundColor));
    const within = (other) => !base || contains(base, other);
    if (this.layersAt(element, middleOf(box())).some((one) => within(one.element))) return false;
    return !ancestors(element).filter(within).some(decorated);
  }

  // The plain colour behind an element, or nothing if it is a picture or a blend.
  backgroundOf(element) {
    if (!element) {
      const { colorScheme } = getComputedStyle(document.documentElement);
      return window === top && !colorScheme.includes("dark") ? "rgb(255, 255, 255)" : "";
    }
    if (!this.backgrounds.has(element)) {
      const style = getComputedStyle(element);
      const plain = style.backgroundImage === "none" && style.mixBlendMode === "normal";
      const own = alphaOf(style.backgroundColor) && style.backgroundColor;
      this.backgrounds.set(element, plain ? own || this.backgroundOf(parentOf(element)) : "");
    }
    return this.backgrounds.get(element);
  }
}

function similarColours(...colours) {
  const [one, other] = colours.map((colour) => /^rgb\((.*)\)/.exec(colour)?.[1].split(","));
  return !!one && !!other && one.every((part, at) => Math.abs(part - other[at]) < 6);
}

// Only what lies in the window can be hit-tested, so scroll there and back before a frame is drawn.
function whileInWindow(element, test) {
  if (pointsOf(element).length) return test(element);
  const scrolls = (outer) => outer === document.scrollingElement || isScrollable(outer);
  const places = [...ancestors(element)].filter(scrolls).map((panel) => [panel, panel.scrollTop]);
  for (const [panel] of places) {
    const edge = panel === document.scrollingElement ? 0 : panel.getBoundingClientRect().top;
    const top = element.getBoundingClientRect().top - edge - panel.clientHeight / 2;
    panel.scrollBy({ top, behavior: "instant" });
  }
  const result = test(element);
  for (const [panel, top] of places) panel.scrollTo({ top, behavior: "instant" });
  return result;
}
