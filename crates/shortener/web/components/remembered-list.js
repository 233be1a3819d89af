// The links that this browser made without a key.

import { hasRole } from "../account.js";
import { recheck } from "../api/links.js";
import { h, rowsOf } from "../dom.js";
import { isManaged, knownLink, learnLinks } from "../known.js";
import { refOf } from "../refs.js";
import { rememberedLinks } from "../remembered.js";
import { view, watch } from "../views.js";
import { button } from "./button.js";
import { linkRow } from "./link-row.js";

const SHOWN_AT_FIRST = 5;
/** Each is read from the server on its own, and such reads are limited. */
const SHOWN_PER_CLICK = 20;

export function rememberedList() {
  const rows = h("ul", { class: "card rows" });
  const more = button("Show more", { onclick: showMore });
  const element = h("section", { class: "section", "aria-label": "Made in this browser" },
    h("h2", {}, "Made in this browser"),
    h("p", { class: "hint" }, "You can change these for as long as this browser keeps its data.", hasRole("editor") && " Claim one to keep it with your other links."),
    rows,
    h("div", { class: "list-end" }, more),
  );
  const showRows = rowsOf(rows, linkRow);
  let limit = SHOWN_AT_FIRST;

  const live = () => rememberedLinks().filter(({ state }) => state !== "deleted");
  const shown = () => live().slice(0, limit);

  /** What the browser kept stands in until the server has answered. */
  function draw() {
    const unknown = shown().filter((link) => !isManaged(knownLink(refOf(link))));
    learnLinks(unknown);
    for (const link of unknown) recheck(refOf(link));
    showRows(shown().map(refOf));
    element.hidden = !rows.children.length;
    more.hidden = live().length <= limit;
  }

  function showMore() {
    const firstNew = limit;
    limit += SHOWN_PER_CLICK;
    draw();
    rows.children[firstNew]?.querySelector("a")?.focus();
  }

  function reread() {
    for (const ref of shown().map(refOf)) if (isManaged(knownLink(ref))) recheck(ref);
  }

  reread();
  return watch(view(element, "remembered", draw), "stale", reread);
}
