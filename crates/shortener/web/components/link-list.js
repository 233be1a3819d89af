// The links that match some filters, a page at a time.

/** @import { LinkPage } from "../types.js" */
import { listLinks } from "../api.js";
import { fill, focusHeading, h } from "../dom.js";
import { count } from "../format.js";
import { listRoute } from "../routes.js";
import { button } from "./button.js";
import { linkRow } from "./link-row.js";
import { empty, failed, loading } from "./states.js";

/** @typedef {{q: string, tag: string, owner: string}} Filters */

const PAGE_SIZE = 20;

export function linkList() {
  const rows = h("ul", { class: "card rows", "aria-label": "Links" });
  const status = h("p", { class: "hint", role: "status" });
  const end = h("div", { class: "list-end" }, loading());
  const element = h("div", { class: "link-list" }, rows, end, status);
  let newest = 0;
  /** @type {LinkPage} */
  let lastPage;

  /**
   * @param {Filters} filters
   * @param {string} [cursor] Without it, the list starts again.
   */
  async function load(filters, cursor = "") {
    const request = ++newest;
    element.setAttribute("aria-busy", "true");
    try {
      const page = await listLinks({ ...filters, cursor, limit: String(PAGE_SIZE) });
      // The answer to an earlier search may come after that to a later one.
      if (request !== newest) return;
      if (!cursor) fill(rows);
      append(filters, page);
    } catch (error) {
      if (request !== newest) return;
      if (!cursor) fill(rows);
      fill(status);
      fill(end, failed(error, () => load(filters, cursor)));
    }
    element.removeAttribute("aria-busy");
  }

  /**
   * @param {Filters} filters
   * @param {LinkPage} page
   */
  function append(filters, page) {
    const hadFocus = end.matches(":focus-within");
    const added = page.items.map((link) =>
      linkRow(link, {
        showsOwner: Boolean(filters.owner),
        tagRoute: (tag) => listRoute({ ...filters, tag }),
        onDeleted: () => showEnd(filters),
      }),
    );
    rows.append(...added);
    lastPage = page;
    showEnd(filters);
    const next = added[0]?.querySelector("a") ?? end.querySelector("button");
    if (hadFocus && next) next.focus();
    else if (hadFocus) focusHeading();
  }

  /** @param {Filters} filters */
  function showEnd(filters) {
    const { nextCursor, stoppedEarly } = lastPage;
    const shown = rows.children.length;
    const more = stoppedEarly ? "Keep searching" : "Show more";
    fill(status, count(shown, "link") + (nextCursor ? " so far" : ""));
    status.classList.toggle("spoken", !shown && !nextCursor);
    fill(end, nextCursor ? button(more, { onclick: () => load(filters, nextCursor) }) : !shown && nothing(filters));
  }

  return { element, load };
}

/** @param {Filters} filters */
function nothing({ q, tag, owner }) {
  if (q || tag) return empty("search", "No links match", "Try other words, or another tag.");
  if (owner && owner !== "*") return empty("link", "No links yet", `${owner} has not made any.`);
  const start = h("a", { class: "button primary", href: "#/" }, "Shorten a link");
  return empty("link", "No links yet", "Links appear here with their clicks.", start);
}
