// Finds the element that a helper names.

// A label without the stars and colons around it.
const bareLabel = (text) =>
  trimmed(withoutDetails(text ?? ""))
    .replace(/^[\s*]+/, "")
    .replace(/(?<![\s:*])[\s:*]+$/, "");
const NAME_KEYS = ["name", "id", "placeholder", "aria-label", "title"];
const elementOf = (reference) => references.byNumber.get(reference)?.deref();

// For each purpose, the elements that are preferred when several match.
const FITS = {
  type: (element) =>
    element.isContentEditable || (isField(element) && !/checkbox|radio|file/.test(element.type)),
  select: (element) => element.matches("select, [role=combobox], [aria-haspopup]"),
  option: (element) => element.matches("[role=option], [role^=menuitem]"),
  check: (element) => /checkbox|radio|switch/.test(`${element.type} ${element.role}`),
  upload: (element) => element.type === "file",
};

function matchingSelector(selector) {
  try {
    return [...everyElement()].filter((element) => element.matches(selector));
  } catch {
    return []; // The target is words, not a selector.
  }
}

// The innermost visible elements whose words pass the test.
function matchingText(wanted, test) {
  const holdsText = (element) => trimmed(element.textContent).toLowerCase().includes(wanted);
  const found = [];
  const roots = [...everyElement()].map((element) => element.shadowRoot).filter(Boolean);
  const search = (element) => {
    if (SKIPPED_TAGS.has(element.localName) || !holdsText(element)) return;
    const before = found.length;
    element.querySelectorAll(":scope > *").forEach(search);
    const whole = found.length === before && element.matches && visible(element);
    if (whole && test(bareLabel(textOf(element)))) found.push(element);
  };
  for (const root of [document.body, ...roots]) if (root) search(root);
  return found;
}

// The ways to read a target, from the strictest to the loosest.
function strategies(target, { controls }) {
  const literal = target.startsWith("text=");
  const exact = bareLabel(literal ? target.slice(5) : target);
  const wanted = exact.toLowerCase();
  const same = (text) => text.toLowerCase() === wanted;
  const within = new RegExp(`(?<![a-z0-9])${RegExp.escape(wanted)}(?![a-z0-9])`);
  const part = (text) => within.test(text.toLowerCase());
  const controlsWhere = (test) => controls.filter(test).map(({ element }) => element);
  const byName = (test) => () =>
    controlsWhere((one) => [one.name, one.accessibleName].map(bareLabel).some(test));
  const hasKey = ({ element }) => NAME_KEYS.some((key) => element.getAttribute(key) === target);
  const bySelector = () => {
    const all = literal ? [] : matchingSelector(target);
    const shown = all.filter((element) => visible(element) || hasVisibleLabel(element));
    return shown.length || /^\w+$/.test(target) ? shown : all;
  };
  // Plain words may be a mere mention of a control, so that control is offered beside them.
  const words = (test) => () => {
    const found = matchingText(wanted, test);
    const similar = found.length && !literal ? byName(part)() : [];
    const holders = new Set(found.flatMap((one) => [...ancestors(one)]));
    return [...found, ...similar.filter((control) => !holders.has(control))];
  };
  if (!wanted) return [bySelector];
  return [
    byName((text) => text === exact),
    byName(same),
    () => controlsWhere(hasKey),
    words((text) => text === exact),
    words(same),
    bySelector,
    byName(part),
    () => matchingText(wanted, part),
  ];
}

function describe(element, reader) {
  const known = reader?.controls.find((control) => control.element === element);
  const kind = kindOf(element, getComputedStyle(element)) ?? element.localName;
  return `[${referenceOf(element)} ${kind}: ${bareLabel(known?.name ?? textOf(element))}]`;
}

// The best matches for a label or a selector, with a rank that is lower for stricter ones.
function matches(target, purpose, reader) {
  const ways = strategies(target, reader);
  const results = [];
  const fits = FITS[purpose];
  for (const [round, test] of (fits ? [fits, () => true] : [() => true]).entries()) {
    for (const [index, way] of ways.entries()) {
      results[index] ??= way().map((one) => (one.localName === "label" && one.control) || one);
      let found = [...new Set(results[index])].filter(test);
      if (purpose === "wait") found = found.filter(visible);
      const inFront = (element) => reader.roots.some((root) => contains(root, element));
      for (const better of [inFront, (element) => !isDisabled(element)]) {
        if (found.some(better)) found = found.filter(better);
      }
      found = found.filter((outer, at) => !(found[at + 1] && contains(found[at + 1], outer)));
      if (!found.length) continue;
      // Several links to one address are as good as one.
      const address = found[0].href && targetOf(found[0]) && found[0].href;
      if (address && found.every(({ href }) => href === address)) found.length = 1;
      const first = found.slice(0, 6).map((one) => [referenceOf(one), describe(one, reader)]);
      return { rank: round * ways.length + index, count: found.length, first };
    }
  }
  return null;
}
