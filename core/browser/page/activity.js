// Tells whether the page is still changing, and finds its notices and error messages.

const NOTICES = "[role=alert], [role=status], [aria-live], [class*=toast], [class*=snackbar]";
const ERRORS = "[role=alert], [class*=error], [class*=danger], [class*=invalid], [class*=flash]";
const WAITING =
  /^[^\w\n\r\u2028\u2029]*(loading|please wait|fetching|just a moment|(saving|searching|processing)(?=\.\.|…)).{0,25}$/im;
const notices = [];
let [changedAt, textChangedAt, inputAt] = [0, 0, 0];

for (const type of ["pointerdown", "keydown"]) {
  addEventListener(type, () => (inputAt = performance.now()), true);
}

const noticeText = (notice) =>
  notice && notice.textContent.length < 500 && visible(notice) && trimmed(notice.innerText);

// The messages that the page marks as errors or alerts, and shows now.
function errorMessages() {
  const innermost = [...document.querySelectorAll(ERRORS)]
    .slice(0, 200)
    .filter((element) => ![...element.querySelectorAll(ERRORS)].some(noticeText));
  return innermost.map(noticeText).filter(Boolean);
}

new MutationObserver((changes) => {
  changedAt = performance.now();
  for (const { type, target, oldValue } of changes) {
    if (oldValue === "password") passwords.add(target);
    if (type !== "attributes") textChangedAt = changedAt;
  }
  for (const { target, addedNodes } of changes.slice(0, 20)) {
    const text = noticeText(addedNodes[0]?.closest?.(NOTICES) ?? target.closest?.(NOTICES));
    if (text && !notices.includes(text) && notices.push(text) > 3) notices.shift();
  }
}).observe(document, {
  subtree: true,
  childList: true,
  characterData: true,
  attributeOldValue: true,
});

function looksUnfinished() {
  if (!document.body) return false;
  if ([...document.querySelectorAll("[aria-busy=true]")].some(visible)) return true;
  // Once input has had a visible effect, a timer is more likely to take it away than to add to it.
  const noEffectYet = !inputAt || textChangedAt < inputAt;
  if (noEffectYet && !dispatchEvent(new Event("timerspending", { cancelable: true }))) return true;
  if (document.getElementsByTagName("*").length > 1500) return false;
  const text = document.body.innerText.trim();
  if (WAITING.test(text)) return true;
  if (text.length > 200) return false;
  const spinners = "[class*=spinner]:empty, [class*=skeleton], [class*=loader], [role=progressbar]";
  return [...document.querySelectorAll(spinners)].some(visible);
}

function activity(thorough) {
  const scripted =
    "script, iframe, frame, meta[http-equiv=refresh i], [onload], [onclick], [onsubmit]";
  // A page without scripts cannot change by itself, so there is nothing to wait for.
  const inert = !changedAt && !document.querySelector(scripted);
  return {
    inert,
    recent: performance.now() - inputAt < 6000,
    parsing: document.readyState === "loading",
    quiet: (performance.now() - changedAt) / 1000,
    unfinished: thorough && !inert && looksUnfinished(),
  };
}
