// A ranking, the most first. A long one is folded.

/** @import { Child } from "../dom.js" */
import { fill, h } from "../dom.js";
import { number, percent } from "../format.js";
import { button } from "./button.js";

const FOLDED_LENGTH = 8;

/**
 * @param {string} title
 * @param {{name: string, clicks: number, choose?: () => void}[]} items
 * @param {{total: number, unfolded: Set<string>, tool: Child}} more Each bar is a share of `total`. `unfolded` holds titles, and outlasts the list.
 */
export function topList(title, items, { total, unfolded, tool }) {
  const list = h("ol");
  const toggle = button("", { class: "button quiet", "data-control": `all-${title}`, onclick });

  /** @param {(typeof items)[number]} item */
  function row({ name, clicks, choose }) {
    const share = Math.min(1, clicks / Math.max(1, total));
    const label = choose ? button(name, { class: "clipped", title: `Show only ${name}`, onclick: choose }) : h("span", { class: "clipped", title: name }, name);
    const element = h("li", {}, label, h("span", { class: "count" }, number(clicks)), h("span", { class: "percent" }, percent(share)));
    element.style.setProperty("--share", String(share));
    return element;
  }

  function draw() {
    const isOpen = unfolded.has(title);
    fill(list, ...items.slice(0, isOpen ? undefined : FOLDED_LENGTH).map(row));
    fill(toggle, isOpen ? "Show fewer" : `Show ${number(items.length - FOLDED_LENGTH)} more`);
    toggle.setAttribute("aria-expanded", String(isOpen));
  }

  function onclick() {
    if (!unfolded.delete(title)) unfolded.add(title);
    draw();
    toggle.scrollIntoView({ block: "nearest" });
  }

  draw();
  return h("section", { class: "card top-list", "aria-label": title },
    h("div", { class: "top-list-head" }, h("h2", {}, title), tool),
    items.length ? list : h("p", { class: "hint" }, "None in this period."),
    items.length > FOLDED_LENGTH && toggle,
  );
}
