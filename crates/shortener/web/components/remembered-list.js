// The links that this browser made without a key.

/** @import { Link } from "../types.js" */
import { fill, h } from "../dom.js";
import { rememberedLinks } from "../remembered.js";
import { button } from "./button.js";
import { linkRow } from "./link-row.js";

const SHOWN_AT_FIRST = 5;

/** @param {(code: string, link?: Link) => void} onChanged With no link, it was deleted. */
export function rememberedList(onChanged) {
  const rows = h("ul", { class: "card rows" });
  const more = button("Show all", { onclick: showAll });
  const element = h("section", { class: "section", "aria-label": "Made in this browser" },
    h("h2", {}, "Made in this browser"),
    h("p", { class: "hint" }, "You can change these for as long as this browser keeps its data."),
    rows,
    h("div", { class: "list-end" }, more),
  );
  let limit = SHOWN_AT_FIRST;

  function update() {
    fill(rows, ...rememberedLinks().slice(0, limit).map(row));
    fit();
  }

  function fit() {
    const total = rememberedLinks().length;
    element.hidden = total === 0;
    more.hidden = total <= rows.children.length;
  }

  function showAll() {
    const firstNew = rows.children.length;
    limit = Infinity;
    update();
    rows.children[firstNew]?.querySelector("a")?.focus();
  }

  /** @param {Link} link */
  const row = (link) =>
    linkRow(link, {
      onChanged: (changed) => onChanged(link.code, changed),
      onDeleted() {
        fit();
        onChanged(link.code);
      },
    });

  update();
  return { element, update };
}
