// One key in the admin's list.

/** @import { Key } from "../types.js" */
import { h, refill, removeRow } from "../dom.js";
import { date, number } from "../format.js";
import { listRoute } from "../routes.js";
import { iconButton } from "./button.js";
import { icon } from "./icon.js";
import { confirmRevoke, openKeyEditor } from "./key-dialogs.js";
import { toast } from "./toast.js";

/**
 * @param {Key} first
 * @param {() => void} onRevoked
 */
export function keyRow(first, onRevoked) {
  const row = h("li", { class: "row" });
  const object = `the key of ${first.owner}`;

  /** @param {Key} key */
  function show(key) {
    refill(row,
      h("div", { class: "row-text" },
        h("div", { class: "row-name" },
          h("bdi", { class: "clipped" }, key.owner),
          key.admin && h("span", { class: "badge" }, "Admin"),
        ),
        h("p", { class: "facts" },
          key.name && h("bdi", { class: "title clipped" }, key.name),
          h("code", { class: "clipped", title: "The key’s id" }, key.id),
          h("span", {}, `Issued ${date(key.createdAt)}`),
          key.rateLimit && h("span", {}, `Up to ${key.rateLimit}`),
          key.allowance && h("span", {}, `${number(key.remaining ?? 0)} left of ${key.allowance}`),
        ),
      ),
      h("a", { class: "clicks", href: listRoute({ owner: key.owner }), "aria-label": `Links of ${key.owner}` },
        icon("link"),
        "Links",
      ),
      h("div", { class: "row-actions" },
        iconButton("Edit", object, { "data-control": "edit", onclick: () => openKeyEditor(key, saved) }, "edit"),
        iconButton("Revoke", object, { onclick: () => confirmRevoke(key, revoked) }, "trash"),
      ),
    );
  }

  /** @param {Key} key */
  function saved(key) {
    toast(`Saved ${object}`);
    show(key);
  }

  function revoked() {
    toast(`Revoked ${object}`);
    removeRow(row);
    onRevoked();
  }

  show(first);
  return row;
}
