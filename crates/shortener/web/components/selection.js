// Which links of a list are selected, and the bar that acts on them.

import { account } from "../account.js";
import { h, refill } from "../dom.js";
import { count } from "../format.js";
import { loaded, perform } from "../requests.js";
import { notify, view } from "../views.js";
import { button } from "./button.js";

/** @param {() => Record<string, string>} filters Those of the list, as the API takes them. */
export function linkSelection(filters) {
  /** @type {Set<string>} */
  const refs = new Set();
  let [isOn, isAll] = [false, false];
  const bar = h("div", { class: "card selection-bar" });
  const toggle = button("Select", { onclick: () => reset(!isOn) });

  function reset(staysOn = isOn) {
    refs.clear();
    [isOn, isAll] = [staysOn, false];
    notify("selection");
  }

  function selectAll() {
    isAll = true;
    notify("selection");
  }

  function change() {
    const all = Object.entries({ ...filters(), owner: filters().owner || account.me.owner });
    const filter = Object.fromEntries(all.filter(([, value]) => value));
    const which = isAll ? { filter } : { codes: [...refs] };
    perform(bar, "Changing many links", async () => (await loaded(import("./bulk-dialog.js"))).openBulkEditor(which, () => reset()));
  }

  /** @param {string} ref */
  function checkbox(ref) {
    const box = h("input", { type: "checkbox", "aria-label": `Select ${ref}` });
    box.addEventListener("change", () => {
      if (!refs.delete(ref)) refs.add(ref);
      notify("selection");
    });
    return view(box, "selection", () => Object.assign(box, { hidden: !isOn, checked: isAll || refs.has(ref), disabled: isAll }));
  }

  view(bar, "selection", () => {
    bar.hidden = !isOn;
    toggle.setAttribute("aria-pressed", String(isOn));
    refill(bar,
      h("p", { role: "status" }, isAll ? "All links that match" : `${count(refs.size, "link")} selected`),
      isAll ? button("Select none", { "data-control": "all", onclick: () => reset() }) : button("Select all that match", { "data-control": "all", onclick: selectAll }),
      button("Change", { class: "button primary", "data-control": "change", disabled: !isAll && !refs.size, onclick: change }),
    );
  });
  return { toggle, bar, checkbox, reset };
}
