// Runs first in every page, to tell the isolated world whether a short timer is still pending.
// Only timers set soon after loading or input count, so a page that polls is not waited for.
(() => {
  const now = performance.now.bind(performance);
  const due = new Map();
  let openUntil = Infinity;
  const reopen = () => (due.clear(), (openUntil = now() + 300));
  addEventListener("DOMContentLoaded", () => (openUntil = now() + 1000));
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, reopen, true);
  const watch = (name, note) => {
    const apply = (original, self, values) => {
      const result = Reflect.apply(original, self, values);
      note(result, values);
      return result;
    };
    window[name] = new Proxy(window[name], { apply });
  };
  watch("setTimeout", (id, values) => {
    if (values[1] <= 3000 && now() < openUntil) due.set(id, now() + +values[1]);
  });
  watch("clearTimeout", (_, values) => due.delete(values[0]));
  addEventListener("timerspending", (event) => {
    // On a busy machine a timer runs late, and what it starts takes a moment to show.
    due.forEach((time) => time + 300 > now() && event.preventDefault());
  });
})();
