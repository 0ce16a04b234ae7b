// Runs the agent's script in the page's own world, where the page may have replaced any built-in.
//
// The helpers exist only in this closure. Their requests reach Python through the object that it
// returns, to which only the debugger holds a handle. On that path there is nothing but syntax and
// objects without a prototype: no method call, iterator or promise that a page could intercept.
//
// `names` lists the helpers, `most` is the size limit, and `build` makes the script from them.
function host(names, most, build) {
  "use strict";
  const queue = { __proto__: null };
  let head = 0;
  let tail = 0;
  let listener, outcome, stopped, lastRequest, step, variables;
  let logged = "";
  let logRoom = most;
  const tooLong = (what) => `${what} is over ${most / 1e6} million characters.`;

  const isElement = (value) => typeof value === "object" && value?.nodeType === 1;
  const never = { __proto__: null, then() {} };

  function deliver() {
    const message = outcome ?? queue[head]?.message;
    if (!listener || !message) return;
    const send = listener;
    listener = null;
    message.logged = logged;
    logged = "";
    send(message);
  }

  function end(value) {
    if (value.length > most) return fail(`${tooLong("The value")} Return it in parts.`);
    outcome ??= { __proto__: null, value };
    deliver();
  }

  // How much of the size limit is left after this value. Each item counts 50 characters extra.
  function roomAfter(value, room) {
    room -= 50 + (typeof value === "string" ? value.length : 0);
    if (typeof value !== "object" || isElement(value)) return room;
    for (const key in value) {
      if (room < 0) break;
      room = roomAfter(value[key], room - key.length);
    }
    return room;
  }

  function isData(value, depth = 0) {
    if (typeof value !== "object" || !value) return !/function|symbol|bigint/.test(typeof value);
    if (depth > 20 || (value.constructor !== Object && value.constructor !== Array)) return false;
    return Object.values(value).every((inner) => isData(inner, depth + 1));
  }

  function request(name, given) {
    if (outcome || stopped) return never;
    const message = { __proto__: null, name, step, count: given.length };
    let room = most;
    for (let index = 0; index < given.length; index++) {
      message[index] = isElement(given[index]) ? { __proto__: null, nodeAt: index } : given[index];
      room = roomAfter(given[index], room);
    }
    if (room < 0) throw `${tooLong(`What ${name} was given`)} Give it less.`;
    const kept = (message.variables = { __proto__: null });
    const current = variables();
    for (const key in current) {
      const left = isData(current[key]) ? roomAfter(current[key], room) : -1;
      if (left < 0) continue;
      kept[key] = current[key] ?? null;
      room = left;
    }
    const entry = (queue[tail++] = { __proto__: null, message, given, awaited: false });
    const reply = { __proto__: null, then: (resolve) => (entry.settle = resolve) };
    const answered = (lastRequest = (async () => void (await reply))());
    deliver();
    const then = async (onValue, onError) => {
      entry.awaited = true;
      await answered;
      if (!entry.error) return onValue ? onValue(entry.value) : entry.value;
      if (onError) return onError(entry.error);
      throw entry.error;
    };
    return { __proto__: null, then, catch: (onError) => then(null, onError) };
  }

  // Between statements, wait for the helpers whose `await` was left out.
  async function beginStep(number, readVariables) {
    while (head < tail) await lastRequest;
    if (stopped || outcome) await never;
    step = number;
    variables = readVariables;
  }

  function asText(result) {
    if (typeof result === "string" || result === undefined) return result ?? "";
    const path = [];
    return (
      JSON.stringify(result, function (key, converted) {
        const value = Array.isArray(this[key]) ? this[key] : converted;
        if (typeof value === "bigint" || typeof value === "function") return `${value}`;
        if (typeof value !== "object" || !value) return value;
        if (value.nodeType) return value.outerHTML ?? value.textContent;
        if (value instanceof Error) return `${value}`;
        while (path.length && path[path.length - 1].shown !== this) path.pop();
        if (path.some((outer) => outer.value === value)) return "[circular]";
        let shown = value;
        if (value instanceof Map) shown = Object.fromEntries(value);
        else if (value[Symbol.iterator] && !Array.isArray(value)) shown = [...value];
        path.push({ value, shown });
        return shown;
      }) ?? ""
    );
  }

  const given = { __proto__: null, $beginStep: beginStep };
  for (let index = 0; index < names.length; index++) {
    given[names[index]] = (...values) => request(names[index], values);
  }
  // A script that was stopped must not keep running through its timers and requests.
  const timer =
    (name) =>
    (callback, ...rest) =>
      window[name]((...values) => stopped || callback(...values), ...rest);
  given.setTimeout = timer("setTimeout");
  given.setInterval = timer("setInterval");
  given.fetch = (...values) => (stopped ? never : window.fetch(...values));
  function log(...values) {
    if (logRoom < 0) return;
    const text = `${values.map(asText).join(" ")}\n`;
    logRoom -= text.length;
    logged += logRoom < 0 ? `${tooLong("The log")} The rest was left out.\n` : text;
  }
  given.console = { __proto__: console, log, info: log, warn: log, error: log, table: log };

  async function run() {
    try {
      const value = await build(given)();
      await beginStep(step, variables);
      end(`${asText(value)}`);
    } catch (error) {
      fail(error);
    }
  }

  function fail(error) {
    let text = `${error?.helper ?? (error?.message === undefined ? asText(error) : error)}`;
    if (text.length > most) text = `${tooLong("The error")} Throw a shorter one.`;
    outcome ??= { __proto__: null, error: text, step };
    deliver();
  }

  const next = () => ({ __proto__: null, then: (resolve) => ((listener = resolve), deliver()) });
  return {
    __proto__: null,
    start: () => (run(), next()),
    argument: (index) => queue[head].given[index],
    answer(problem, value) {
      const entry = queue[head];
      delete queue[head++];
      entry.value = value ?? undefined;
      if (problem) entry.error = { helper: problem, message: problem, toString: () => problem };
      if (problem && !entry.awaited) fail(entry.error);
      entry.settle();
      return next();
    },
    stop() {
      stopped = true;
      const last = { __proto__: null, step, logged };
      logged = "";
      return last;
    },
  };
}
