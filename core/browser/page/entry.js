// The functions that Python calls. The page's own scripts cannot reach them.

const seenNodes = new Set();
let frames = []; // The frames that the latest read found.

function readPage(options = {}) {
  const reader = walk(options);
  frames = reader.frames;
  return reader;
}

// All frames of a session share one counter of references, so it goes in and out with the call.
const withCounter =
  (call) =>
  (next, ...values) => {
    references.next = Math.max(references.next, next);
    return [call(...values), references.next];
  };

return {
  activity,
  notices: () => notices.splice(0),
  errorMessages,
  read: withCounter((options) => {
    const [characters, count] = options.most;
    const asText = (text) => {
      const source = text.slice(0, characters);
      return { title: document.title, source, cut: source.length < text.length };
    };
    const source = sourceText();
    if (source !== null) return asText(source);
    let reader;
    try {
      assignZones((reader = readPage(options)));
    } catch (error) {
      // A form's fields can shadow any property of the form, for one. Text is better than nothing.
      return asText(`(Only the text could be read: ${error})\n${document.body?.innerText}`);
    }
    let room = characters;
    const lines = [];
    for (const line of reader.lines) {
      if (room <= 0 || lines.length === count) break;
      const text = line.text.slice(0, room);
      room -= line.text.length;
      const control = line.entries ? 2 : line.fields || line.submits ? 1 : 0;
      lines.push([text, line.zone, control, !!line.folded, line.more ?? 0, line.frame ?? null]);
    }
    const cut = room < 0 || lines.length < reader.lines.length;
    // One string crosses the protocol far faster than many small values.
    return { title: document.title, lines: JSON.stringify(lines), blocked: !!reader.blocked, cut };
  }),
  find: withCounter((target, purpose) => matches(target, purpose, readPage())),
  root: () => document,
  frameCount: () => frames.length,
  frame: (index) => frames[index],
  pointInParent,
  unseen: (nodes) => nodes.filter((node) => !seenNodes.has(node) && seenNodes.add(node)),
  markClickable: (...elements) => elements.forEach((element) => withClickHandler.add(element)),
  reference: withCounter((node) => (node.ownerDocument === document ? referenceOf(node) : null)),
  holds: (reference) => !!elementOf(reference)?.isConnected,
  element: elementOf,
  operate: (reference, name, value) => operations[name](elementOf(reference), value) ?? {},
  scroll,
  split,
};
