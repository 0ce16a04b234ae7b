// What a person could open, and with which control: details, tab panels, sections, dialogs, menus.

const OPENABLE = `dialog, [popover], [hidden=until-found], [role=tabpanel], [role=dialog],
  [role=alertdialog], [role=menu], [role=listbox], [role=tooltip], [role=tree] [role=group]`;
const OPENABLE_NAMES =
  /(^|[^a-z])(tabs?|pane|panel|collaps|accordion|dropdown|(sub)?menu|modal|dialog|drawer|popup)/i;
const POINTING = `aria-controls aria-owns popovertarget commandfor href data-target data-bs-target
  data-tab`.split(/\s+/);

class Openers {
  // For each id, the elements that point at it. The page is searched on first need.
  get byId() {
    if (this.pointing) return this.pointing;
    this.pointing = new Map();
    for (const element of everyElement()) {
      const values = POINTING.map((name) => element.getAttribute(name) ?? "");
      for (const id of values.join(" ").match(/[^\s#]+/g) ?? []) {
        if (!this.pointing.has(id)) this.pointing.set(id, []);
        this.pointing.get(id).push(element);
      }
    }
    return this.pointing;
  }

  // The controls that may open a hidden element. They may themselves lie in something closed.
  candidates(element) {
    if (element.matches("details:not([open])")) return [childrenOf(element)[0] ?? element];
    // The part that hides may be just inside the part that is pointed at, or just around it.
    const outer = parentOf(element);
    const parts = [element, element.firstElementChild, outer?.childElementCount === 1 && outer];
    const pointing = parts.flatMap((part) => (part?.id && this.byId.get(part.id)) || []);
    const tabs = (element.ariaLabelledByElements ?? []).filter((one) => one.role === "tab");
    const before = element.previousElementSibling;
    const beside = before ? [before, before.firstElementChild, before.lastElementChild] : [];
    const toggles = (one) => {
      const kind = one && kindOf(one, getComputedStyle(one));
      if (!kind || one.ariaExpanded === "true") return false;
      // A link stands before hidden things of all kinds, but opens only a menu.
      if (one.ariaExpanded === "false" || one.ariaHasPopup) return true;
      return /button|clickable/.test(kind) || (kind === "link" && element.matches("li > *"));
    };
    const all = [...pointing, ...tabs, ...beside.filter(toggles)];
    return all.filter((one) => !contains(element, one));
  }

  // Whether it is closed, and not hidden for good.
  canOpen(element) {
    if (element.matches(OPENABLE) || element.firstElementChild?.matches(OPENABLE)) return true;
    return OPENABLE_NAMES.test(classAndId(element)) || this.candidates(element).length > 0;
  }

  advice(element) {
    const opener = this.candidates(element).find(visible);
    if (!opener) return "(In a closed part of the page.)";
    const kind = kindOf(opener, getComputedStyle(opener)) ?? "clickable";
    const name = trimmed(textOf(opener)) || iconName(opener) || markupName(opener);
    return `(Open it with ${withoutDetails(formatControl(opener, kind, name.slice(0, 80)))})`;
  }
}
