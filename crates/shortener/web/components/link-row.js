// One link in a list.

/** @import { Link } from "../types.js" */
import { h, refill, removeRow, spoken } from "../dom.js";
import { count, date, shortName } from "../format.js";
import { linkRoute } from "../routes.js";
import { copyButton } from "./copy-button.js";
import { icon } from "./icon.js";
import { linkActions } from "./link-actions.js";
import { destination, expiryNote, stateBadge } from "./link-parts.js";

/**
 * @param {Link} first
 * @param {object} list
 * @param {() => void} list.onDeleted
 * @param {(link: Link) => void} [list.onChanged]
 * @param {(tag: string) => string} [list.tagRoute] Without it, tags are not links.
 * @param {boolean} [list.showsOwner]
 */
export function linkRow(first, { onDeleted, onChanged, tagRoute, showsOwner }) {
  const row = h("li", { class: "row" });
  const href = linkRoute(first.code);
  const clicks = typeof first.clicks === "number" ? count(first.clicks, "click") : "Statistics";

  /** @param {string} name */
  const tag = (name) => h(tagRoute ? "a" : "span", { class: "tag", href: tagRoute?.(name) }, name);

  /** @param {Link} link */
  function show(link) {
    refill(row,
      h("div", { class: "row-text" },
        h("div", { class: "row-name" },
          h("a", { class: "clipped", href }, shortName(link)),
          copyButton(link.shortUrl, { object: link.code }),
        ),
        destination(link),
        h("p", { class: "facts" },
          stateBadge(link),
          link.title && h("bdi", { class: "title clipped" }, link.title),
          showsOwner && h("span", { class: "clipped" }, link.owner ? `By ${link.owner}` : "Anonymous"),
          h("span", {}, spoken("Made "), date(link.createdAt)),
          expiryNote(link),
          link.tags.length > 0 && h("span", { class: "tags" }, ...link.tags.map(tag)),
        ),
      ),
      h("a", { class: "clicks", href }, icon("bars"), clicks, spoken(` of ${link.code}`)),
      h("div", { class: "row-actions" }, ...linkActions(link, { compact: true, onChanged: change, onDeleted: remove })),
    );
  }

  /** @param {Link} link */
  function change(link) {
    show(link);
    onChanged?.(link);
  }

  function remove() {
    removeRow(row);
    onDeleted();
  }

  show(first);
  return row;
}
