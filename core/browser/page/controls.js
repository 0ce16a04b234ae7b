// Controls: what counts as one, what it is called, and how the scan writes it.

const collapsed = (text) => (text ?? "").replace(/[\s\0-\x08]+/g, " ").replace(/[\xad\u200b]/g, "");
const trimmed = (text) => collapsed(text).trim();

const FIELDS = "input:not([type=hidden]), select, textarea";
const BUTTON_TYPES = new Set(["button", "submit", "reset", "image"]);
const ROLES = new Set(
  `button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option treeitem
   combobox textbox searchbox slider spinbutton`.split(/\s+/),
);
const SIDES = ["previousSibling", "nextSibling"];
const MOST_OPTIONS = 12;

const references = { next: 1, byElement: new WeakMap(), byNumber: new Map() };
const withClickHandler = new WeakSet();
// A field stays a password after a "show" button has changed its type.
const passwords = new WeakSet();

function referenceOf(element) {
  if (!references.byElement.has(element)) {
    references.byElement.set(element, references.next);
    references.byNumber.set(references.next++, new WeakRef(element));
  }
  return references.byElement.get(element);
}

const isField = (element) => element.matches(FIELDS) && !BUTTON_TYPES.has(element.type);
const isChoice = (element) => /checkbox|radio/.test(element.type);
const isEditor = (element) => element.isContentEditable && !parentOf(element)?.isContentEditable;
const isDisabled = (element) => element.matches(":disabled, [aria-disabled=true]");
const isShort = ({ textContent: text }) => text.length <= 2000 && trimmed(text).length <= 200;

// The word that the scan uses for a control, or null if the element is none.
function kindOf(element, style) {
  const tag = element.localName;
  if (tag === "input") return BUTTON_TYPES.has(element.type) ? "button" : element.type;
  if (tag === "select" || tag === "textarea") return tag;
  if (isEditor(element)) return "editor";
  const role = element.getAttribute("role");
  if (ROLES.has(role)) return role;
  if (tag === "button" || tag === "summary") return "button";
  if (tag === "a" && element.hasAttribute("href")) return "link";
  if (tag === "html" || tag === "body" || tag === "iframe" || element.control) return null;
  if (element.getAttribute("draggable") === "true") return isShort(element) ? "draggable" : null;
  const points = /pointer|move|grab/.test(style.cursor);
  const hasOwnCursor = points && getComputedStyle(parentOf(element)).cursor !== style.cursor;
  const hasHandler = withClickHandler.has(element) || element.hasAttribute("onclick");
  if (!hasOwnCursor && !hasHandler && element.getAttribute("tabindex") !== "0") return null;
  // A wrapper that listens on behalf of what it holds is not itself the control.
  const held = `${FIELDS}, a[href], button, h1, table, ul, [role]:not(svg, img)`;
  if (element.querySelector(held) || !isShort(element)) return null;
  if (hasOwnCursor) return style.cursor === "pointer" ? "clickable" : "draggable";
  return element.querySelectorAll(":scope > p, :scope > li").length > 1 ? null : "clickable";
}

// With `withMarks`, raised, lowered and struck text is marked as in a scan.
function textOf(node, withMarks = false) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE || node.matches(`${FIELDS}, script, style`)) return "";
  const isShown = (child) =>
    !child.matches || (!child.matches("[hidden]") && getComputedStyle(child).display !== "none");
  const style = getComputedStyle(node);
  const inline = style.display === "inline" && node.localName !== "br";
  const parts = childrenOf(node).filter(isShown);
  const words = node.getAttribute("alt") ?? parts.map((one) => textOf(one, withMarks)).join("");
  const text = withMarks ? marksOf(node, style).reduceRight(marked, words) : words;
  return inline ? text : ` ${text} `;
}

const textOfAll = (elements) => trimmed(elements?.map((one) => textOf(one, true)).join(" "));
const ariaName = (element) =>
  textOfAll(element.ariaLabelledByElements) || trimmed(element.ariaLabel);

// The words beside a field that has no label of its own. The nearest wrapper is tried first.
function nearbyWords(field) {
  // The label of a checkbox or radio button usually follows it, and any other label comes first.
  const choice = isChoice(field);
  const [usualSide, otherSide] = choice ? SIDES.toReversed() : SIDES;
  // A choice such as "Other" also names the field that follows it.
  const others = choice ? "" : ", [type=radio], [type=checkbox]";
  const stops = `input:not([type=hidden]${others}), select, textarea, button, h1`;
  const beside = (start, step) => {
    for (let node = start[step]; node; node = node[step]) {
      if (node.matches && !node.checkVisibility()) continue;
      if (node.textContent.length > 1000 || node.control) return null;
      if (node.matches?.(`${stops}, a`) || node.querySelector?.(stops)) return null;
      const words = trimmed(textOf(node));
      if (!/\p{L}/u.test(words)) continue;
      const sentence = words.length > 80 || (start !== field && / .* .*\.$/.test(words));
      return sentence && !node.matches?.("label") ? null : words;
    }
    return "";
  };
  const wrappers = [...ancestors(field)].slice(0, 4).filter((one) => !one.matches("html, body"));
  const alone = (outer) =>
    outer.childElementCount < 6 && outer.querySelectorAll(FIELDS).length === 1;
  for (const outer of wrappers) {
    const usual = beside(outer, usualSide);
    if (usual) return usual;
    const other = alone(parentOf(outer)) && beside(outer, otherSide);
    const isLabel = choice || outer.nextElementSibling?.matches("label, [class*=label]");
    if (other && isLabel) return other;
    if (usual === null) break;
  }
  return "";
}

// A field that continues the one before it, as the parts of a date or a telephone number do.
function continuedName(field) {
  let [first, part] = [field, 1];
  while (part < 6 && first.previousElementSibling) {
    let before = first.previousElementSibling;
    if (!before.matches(FIELDS) && !/\p{L}/u.test(before.textContent))
      before = before.previousElementSibling;
    if (!before?.matches(FIELDS) || isChoice(before)) break;
    [first, part] = [before, part + 1];
  }
  const name = part > 1 && ownName(first);
  return name ? `${name} (part ${part})` : "";
}

// Reading `field.labels` searches the whole document, which is too slow to do for every field.
let labels = new Map();

function indexLabels() {
  const all = everyElement().filter((element) => element.localName === "label");
  labels = Map.groupBy(all, (label) => label.control);
}

const labelText = (element) => textOfAll(labels.get(element));
const hasVisibleLabel = (element) => !!labels.get(element)?.some(visible);
const placeholderOf = (element) => trimmed(element.getAttribute("placeholder"));
const ownName = (field) =>
  labelText(field) || ariaName(field) || placeholderOf(field) || nearbyWords(field);
const fieldName = (field) =>
  ownName(field) || continuedName(field) || trimmed(field.getAttribute("title"));

// The fields on the closed tab or panel that this control opens, so that a form there is found.
function fieldsBehind(element) {
  const id =
    element.getAttribute("aria-controls") ?? /^#(.+)/.exec(element.getAttribute("href"))?.[1];
  const panel = id && element.getRootNode().getElementById(id);
  if (!panel || panel.checkVisibility()) return "";
  const names = [...panel.querySelectorAll(FIELDS)].filter(isField).map(fieldName).filter(Boolean);
  return names.length && names.length <= MOST_OPTIONS ? `; opens fields: ${names.join(" | ")}` : "";
}

// What to call a control that shows no words, such as an icon.
function iconName(element) {
  const inner = element.querySelector("[alt]:not([alt='']), [aria-label], [title], title");
  for (const source of inner ? [element, inner] : [element]) {
    const name = ariaName(source) || source.getAttribute("alt") || source.getAttribute("title");
    if (trimmed(name)) return trimmed(name);
  }
  return trimmed(inner?.textContent || textOf(element));
}

// The last resort for a name: what the page's code calls the element, or the icon inside it.
function markupName(element) {
  const own = ["name", "data-value", "id", "class"].map((name) => element.getAttribute(name));
  const icon = element.querySelector("[class]")?.getAttribute("class");
  return [...own, icon].map(trimmed).find((name) => name && name.length <= 50) ?? "";
}

function statesOf(element) {
  const aria = (name) => element.getAttribute(`aria-${name}`);
  const open = element.localName === "summary" ? `${parentOf(element).open}` : aria("expanded");
  const states = {
    checked: element.checked === true || aria("checked") === "true",
    mixed: element.indeterminate || aria("checked") === "mixed",
    selected: aria("selected") === "true",
    pressed: aria("pressed") === "true",
    expanded: open === "true",
    collapsed: open === "false",
    "has a menu": !open && /true|menu/.test(aria("haspopup")),
    required: element.required || aria("required") === "true",
    "read-only": element.readOnly,
    multiple: element.multiple,
    disabled: isDisabled(element),
    invalid: aria("invalid") === "true" || element.matches(":user-invalid"),
  };
  const active = Object.keys(states).filter((state) => states[state]);
  if (states.invalid && element.validationMessage) active.push(trimmed(element.validationMessage));
  const [low, high] = [element.min || aria("valuemin"), element.max || aria("valuemax")];
  if (low && high) active.push(`${low} to ${high}`);
  return active.map((state) => `, ${state}`).join("");
}

function valueOf(element) {
  const secret = element.type === "password" || /-password/.test(element.autocomplete);
  if (secret) passwords.add(element);
  if (passwords.has(element)) return element.value ? " = (filled)" : "";
  let value = element.getAttribute("aria-valuetext") ?? element.getAttribute("aria-valuenow");
  if (isField(element) && !isChoice(element)) {
    const chosen = element.selectedOptions ?? element.files;
    value = chosen ? [...chosen].map((one) => one.label ?? one.name).join(", ") : element.value;
  }
  return trimmed(value) ? ` = "${value.split("\n").map(trimmed).join("\n").trim()}"` : "";
}

// An option's label, and the value that a form would send for it if that is something else.
function optionName(option) {
  const [label, value] = [trimmed(option.label), trimmed(option.value)];
  return label && label !== value ? label + optional(`="${value}"`) : value;
}

function optionsOf(field, keyword) {
  const all = [...(field.options ?? field.list?.options ?? [])].filter((option) => !option.hidden);
  const names = all.map(optionName).filter(Boolean);
  if (names.length <= MOST_OPTIONS) return names.length ? `; options: ${names.join(" | ")}` : "";
  const wanted = keyword ? names.filter((name) => name.toLowerCase().includes(keyword)) : [];
  const few = [...names.slice(0, 4), "…", names.at(-1)];
  const shown = wanted.length ? wanted : keyword ? names : few;
  return `; ${names.length} options: ${shown.join(" | ")}`;
}

function targetOf(link) {
  const href = link.getAttribute("href");
  const url = href && URL.parse(href, link.baseURI);
  if (!url || !/^(https?|mailto|tel):/.test(url.protocol) || href === "#") return "";
  if (url.origin !== location.origin) return url.href;
  const path = url.pathname + url.search;
  return url.hash && path === location.pathname + location.search ? url.hash : path + url.hash;
}

function formatControl(element, kind, name, keyword) {
  const head = kind === "link" ? referenceOf(element) : `${referenceOf(element)} ${kind}`;
  const hint = placeholderOf(element);
  const key = isField(element) ? trimmed(element.getAttribute("name")) : "";
  const sent = isChoice(element) ? trimmed(element.getAttribute("value")) : "";
  const notes = [
    valueOf(element),
    statesOf(element),
    hint && hint !== name && !element.value ? `, hint "${hint}"` : "",
    key && key.toLowerCase() !== name.toLowerCase() ? optional(`, name=${key}`) : "",
    key && sent && sent !== name ? optional(`, value="${sent}"`) : "",
    optionsOf(element, keyword),
    fieldsBehind(element),
  ];
  const target = targetOf(element);
  return `[${head}${name && ": "}${name}${notes.join("")}]${target && optional(`(${target})`)}`;
}
