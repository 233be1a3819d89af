// One key in the list.

import { account } from "../account.js";
import { h, refill } from "../dom.js";
import { date, dateAndTime, number } from "../format.js";
import { knownKey } from "../known.js";
import { actorName, ownerName } from "../names.js";
import { listRoute } from "../routes.js";
import { view } from "../views.js";
import { iconButton } from "./button.js";
import { icon } from "./icon.js";
import { confirmRevoke, isInUse, openKeyEditor } from "./key-dialogs.js";
import { capital } from "../wording.js";

/** @param {string} id */
export function keyRow(id) {
  const row = h("li", { class: "row" });
  return view(row, "keys", () => {
    const key = knownKey(id);
    if (!key) return;
    const object = `the key of ${ownerName(key.owner)}`;
    refill(row,
      h("div", { class: "row-text" },
        h("div", { class: "row-name" },
          h("bdi", { class: "clipped" }, ownerName(key.owner)),
          h("span", { class: "badge" }, key.admin ? "Admin" : capital(key.role)),
          isInUse(key) && h("span", { class: "badge" }, "In use here"),
        ),
        h("p", { class: "facts" },
          key.name && h("bdi", { class: "title clipped" }, key.name),
          h("code", { class: "clipped", title: "The key’s id" }, key.id),
          h("span", {}, `Issued ${date(key.createdAt)}`, key.createdBy && ` by ${actorName(key.createdBy)}`),
          h("span", {}, key.lastUsedAt ? `Last used ${dateAndTime(key.lastUsedAt)}` : "No use on record"),
          key.expiresAt && h("span", {}, `${Date.parse(key.expiresAt) > Date.now() ? "Expires" : "Expired"} ${dateAndTime(key.expiresAt)}`),
          key.domains && h("span", { class: "clipped" }, `Only on ${key.domains.join(", ")}`),
          key.rateLimit && h("span", {}, `Up to ${key.rateLimit}`),
          key.allowance && h("span", {}, `${number(key.remaining ?? 0)} left of ${key.allowance}`),
        ),
      ),
      account.me.admin && h("a", { class: "clicks", href: listRoute({ owner: key.owner }), "aria-label": `Links of ${ownerName(key.owner)}` },
        icon("link"),
        "Links",
      ),
      h("div", { class: "row-actions" },
        iconButton("Edit", object, { "data-control": "edit", onclick: () => openKeyEditor(key) }, "edit"),
        iconButton("Revoke", object, { "data-control": "revoke", onclick: () => confirmRevoke(key) }, "trash"),
      ),
    );
  });
}
