// Where clicks came from, the most first.

/** @import { Share } from "../types.js" */
import { h } from "../dom.js";
import { number } from "../format.js";

/**
 * @param {string} title
 * @param {Share[]} shares
 * @param {(name: string) => string} label
 */
export function topList(title, shares, label) {
  const most = Math.max(1, ...shares.map(({ clicks }) => clicks));

  /** @param {Share} share */
  function item({ name, clicks }) {
    const element = h("li", {}, h("span", { class: "clipped", title: name }, label(name)), h("span", {}, number(clicks)));
    element.style.setProperty("--share", String(clicks / most));
    return element;
  }

  return h("section", { class: "card top-list", "aria-label": title },
    h("h2", {}, title),
    shares.length ? h("ol", {}, ...shares.map(item)) : h("p", { class: "hint" }, "None recorded."),
  );
}
