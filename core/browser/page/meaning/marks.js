// How meaning that is not in the words is written. These are the marks of core/files/marks.py.

const RAISED = ["^{", "}"];
const LOWERED = ["_{", "}"];
const labelled = (label) => [`[${label}: `, "]"];
const LABELS = { __proto__: null, del: "deleted", ins: "inserted", mark: "highlighted" };
const LABELS_BY_ROLE = { __proto__: null, deletion: "deleted", insertion: "inserted" };
// These read the same on the line as above it: "[3]", "™" and the ending of "2nd".
const NEEDS_NO_RAISING = /^\s*(\[[^\]]*\]|[®™℠©†‡*°]+|st|nd|rd|th)\s*$/;

// Marks a detail that the scan may leave out when room is short. layout.py reads these.
const optional = (detail) => `\x01${detail}\x02`;
const withDetails = (text) => text.replace(/[\x01\x02]/g, "");
const withoutDetails = (text) => text.replace(/\x01[^\x01\x02\n]*\x02/g, "");

// A mark leaves blank text as it is, and keeps the spaces around its text outside of itself.
function marked(text, [before, after]) {
  const core = text.trim();
  if (!withoutDetails(core).trim()) return text;
  const start = text.length - text.trimStart().length;
  return text.slice(0, start) + before + core + after + text.slice(start + core.length);
}

// A thing that is there but is not shown.
function named(kind, description, reach) {
  const what = description ? `${kind}: ${description}` : kind;
  return reach ? `[${what.replace(/\.$/, "")}. ${reach}]` : `[${what}]`;
}

// The marks that an element puts on its text, the outermost first.
function marksOf(element, style) {
  const tag = element.localName;
  const label = LABELS[tag] ?? LABELS_BY_ROLE[element.role];
  const struck = label !== "deleted" && style.textDecorationLine.includes("line-through");
  const marks = [label, struck && "struck out"].filter(Boolean).map(labelled);
  const height = heightOf(element, style);
  if (height === "sub") marks.push(LOWERED);
  if (height === "super" && !NEEDS_NO_RAISING.test(element.textContent)) marks.push(RAISED);
  if (tag === "q") marks.push(["“", "”"]);
  return marks;
}

function heightOf(element, style) {
  const own = element.localName === "sup" ? "super" : element.localName === "sub" && "sub";
  if (own || style.display !== "inline" || !/^su/.test(style.verticalAlign)) return own;
  // Text of full size is shifted only to line up with an icon.
  const outer = getComputedStyle(parentOf(element));
  return parseFloat(style.fontSize) < parseFloat(outer.fontSize) && style.verticalAlign;
}
