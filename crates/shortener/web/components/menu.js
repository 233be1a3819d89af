// Controls that are folded behind one button: always, or only on a phone.

/** @import { Child } from "../dom.js" */
/** @import { IconName } from "./icon.js" */
import { h } from "../dom.js";
import { button } from "./button.js";

addEventListener("click", ({ target }) => closeMenus((it) => !(target instanceof Node && it.contains(target))));
addEventListener("focusin", ({ target }) => closeMenus((it) => !(target instanceof Node && it.contains(target))));
addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(() => true));

/**
 * The styles show what follows the button while that is expanded.
 * @param {string} label
 * @param {IconName} picture
 * @param {string} [look]
 */
export function toggle(label, picture, look = "") {
  const onclick = () => (element.ariaExpanded = String(element.ariaExpanded !== "true"));
  const element = button(label, { class: `button toggle ${look}`, "aria-expanded": "false", "data-control": label, onclick }, picture);
  return element;
}

/**
 * @param {Child[]} items
 * @param {"on-phones"} [look] On a wide screen they then stand side by side.
 */
export function menu(items, look) {
  const list = h("div", { class: "menu-items" }, ...items);
  // Before the item acts, so that a dialog hands the focus back to something that can be seen.
  list.addEventListener("click", () => closeMenus(() => true), { capture: true });
  return list.children.length > 0 && h("div", { class: `menu ${look ?? ""}` }, toggle("Actions", "dots", look), list);
}

/** @param {(menu: Element) => boolean} isMeant */
function closeMenus(isMeant) {
  for (const opener of document.querySelectorAll(".menu > [aria-expanded=true]")) {
    if (!(opener instanceof HTMLElement) || !opener.parentElement || !isMeant(opener.parentElement)) continue;
    if (opener.parentElement.matches(":focus-within")) opener.focus();
    opener.ariaExpanded = "false";
  }
}
