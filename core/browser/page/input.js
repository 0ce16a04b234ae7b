// Finds where the mouse must go to reach an element, and sets the fields that take no typing.
// Playwright's locators refuse an element that keeps moving or whose middle is covered.

const DISABLED = { problem: "is disabled. Complete what it waits for" };

// Where the mouse must go to reach an element, or why it cannot. Nothing if it scrolled first.
function clickPoint(element, { at, scrolled }) {
  if (isDisabled(element)) return DISABLED;
  const parts = [element, ...(labels.get(element) ?? [])];
  const shown = parts.find((one) => visible(one) && one.getClientRects().length);
  if (!shown) return { problem: "is hidden. Open the menu or section that holds it" };
  const reaches = (hit) => parts.some((one) => contains(one, hit));
  const floats = (over) => !contains(over, shown) && getComputedStyle(over).position === "fixed";
  // A transparent layer of the same widget, such as a placeholder, passes the click on.
  const passes = (hit) =>
    hit &&
    !covered(shown) &&
    !hit.closest(`a, button, ${FIELDS}`) &&
    contains(parentOf(parentOf(shown) ?? shown), hit) &&
    !ancestors(hit).some(floats);
  const box = shown.getBoundingClientRect();
  const points = at ? [[box.left + at[0], box.top + at[1]]] : pointsOf(shown);
  const clear = points.find((point) => reaches(topmost(...point)));
  const point = clear ?? (scrolled && points.find((one) => passes(topmost(...one))));
  if (point) return { point };
  const block = ["center", "end"][scrolled];
  if (block) return void shown.scrollIntoView({ block, inline: "center", behavior: "instant" });
  const hit = points.length && topmost(...points[0]);
  if (!hit) return { problem: "lies outside the window. Open the panel that holds it" };
  return { problem: `is covered by ${describe(hit)}. Close or answer that first` };
}

// Convert a point in a child frame to this window's coordinates, unless it is covered here.
function pointInParent(frame, [x, y]) {
  const style = getComputedStyle(frame);
  const place = () => {
    const box = frame.getBoundingClientRect();
    const scale = box.width / frame.offsetWidth;
    const left = frame.clientLeft + parseFloat(style.paddingLeft);
    const top = frame.clientTop + parseFloat(style.paddingTop);
    return [box.left + (left + x) * scale, box.top + (top + y) * scale];
  };
  if (topmost(...place()) === frame) return { point: place() };
  frame.scrollIntoView({ block: "nearest", behavior: "instant" });
  scrollBy({ top: place()[1] - innerHeight / 2, behavior: "instant" });
  return { problem: "is in a frame that something covers. Close or answer that first" };
}

// Scroll the window, or else the largest panel that scrolls. By default, to its end.
function scroll(pixels) {
  const scrolls = (one) => one.scrollHeight > one.clientHeight + 1 && isScrollable(one);
  const area = (element) => element.clientWidth * element.clientHeight;
  const root = document.scrollingElement;
  const panel = [...everyElement()].filter(scrolls).sort((a, b) => area(b) - area(a))[0];
  const moved = root.scrollHeight > innerHeight + 1 || !panel ? root : panel;
  moved.scrollBy({ top: pixels ?? moved.scrollHeight, behavior: "instant" });
}

function fireChange(field) {
  for (const type of ["input", "change"]) {
    field.dispatchEvent(new Event(type, { bubbles: true, composed: type === "input" }));
  }
}

const FORMATS = {
  date: "2025-03-31",
  time: "14:30",
  "datetime-local": "2025-03-31T14:30",
  month: "2025-03",
  week: "2025-W14",
  color: "#ff8800",
  range: "a number within its range and steps",
};

// What the helpers do to one element. A `problem` completes a sentence about that element.
const operations = {
  clickPoint,
  properties: (element) => ({
    list: element.localName === "select",
    file: element.type === "file",
    picker: element.type in FORMATS,
    multiline: element.localName !== "input",
    checked: element.checked ?? element.ariaChecked === "true",
    editable: FITS.type(element) || /textbox|combobox|searchbox|spinbutton/.test(element.role),
    multiple: !!element.multiple,
    readOnly: !!element.readOnly,
  }),
  focus(element) {
    const active = element.getRootNode().activeElement;
    // Clicking a search box may hand the focus to a larger one that opens over it.
    if (active && FITS.type(active) && (!visible(element) || covered(element))) return;
    if (!contains(element, active)) element.focus();
    if (contains(element, element.getRootNode().activeElement)) return;
    return { problem: "did not take the focus, so no key was sent. See what changed" };
  },
  // Date pickers and sliders take no typed text, and what they do take depends on the locale.
  set(field, value) {
    if (isDisabled(field)) return DISABLED;
    const before = field.value;
    field.value = value;
    const kept = field.type === "range" ? +field.value === +value : field.value || !value;
    if (kept) return fireChange(field);
    field.value = before;
    return { problem: `does not take that value. Write it like this: ${FORMATS[field.type]}` };
  },
  choose(list, wanted) {
    if (isDisabled(list)) return DISABLED;
    const options = [...list.options].filter((option) => !option.matches(":disabled"));
    const lower = (text) => trimmed(text).toLowerCase();
    const chosen = wanted.map((name) => {
      const partial = options.filter((option) => lower(option.label).includes(lower(name)));
      const whole = partial.filter((option) => lower(option.label) === lower(name));
      const exact = whole.find((option) => trimmed(option.label) === name) ?? whole[0];
      const only = partial.length === 1 && /\D/.test(name) ? partial[0] : null;
      const asScanned = (option) => withDetails(optionName(option)) === name;
      return exact ?? options.find((option) => option.value === name || asScanned(option)) ?? only;
    });
    if (chosen.includes(null)) {
      const names = options.map((option) => trimmed(option.label)).join(" | ");
      return { problem: `has no such option. Choose from: ${names}` };
    }
    if (chosen.length > 1 && !list.multiple) return { problem: "takes one option. Name just one" };
    list.focus();
    for (const option of list.options) option.selected = false;
    for (const option of chosen) option.selected = true;
    fireChange(list);
  },
  middle(element) {
    const point = middleOf(element.getBoundingClientRect());
    return { point, inWindow: contains(element, topmost(...point)) };
  },
  reveal: (element) => void element.scrollIntoView({ block: "center", behavior: "instant" }),
};
