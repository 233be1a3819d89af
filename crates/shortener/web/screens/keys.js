// Every key for an admin, and the team's for a manager.

import { account } from "../account.js";
import { listKeys } from "../api/keys.js";
import { button } from "../components/button.js";
import { recoveryAdvice } from "../components/key-advice.js";
import { openIssuer } from "../components/key-dialogs.js";
import { keyRow } from "../components/key-row.js";
import { empty, failed, loading } from "../components/states.js";
import { fill, h, rowsOf } from "../dom.js";
import { knownKeys } from "../known.js";
import { view, watch } from "../views.js";

export function screen() {
  const rows = h("ul", { class: "card rows", "aria-label": "Keys" });
  const end = h("div", { class: "list-end" }, loading());
  const showRows = rowsOf(rows, keyRow);
  const load = () => listKeys().then(draw, (error) => fill(end, failed(error, load)));

  function draw() {
    const ids = knownKeys()?.items.filter(({ owner }) => account.me.admin || owner === account.me.owner).map(({ id }) => id).reverse();
    if (!ids) return;
    showRows(ids);
    fill(end, !ids.length && empty("key", "No keys yet", "Issue one for each person or program that makes links."));
  }

  const content = h("div", {},
    h("div", { class: "heading" },
      h("h1", {}, "Keys"),
      button("New key", { class: "button primary", onclick: openIssuer }, "plus"),
    ),
    view(rows, "keys", draw),
    end,
    account.me.admin && recoveryAdvice(),
  );
  return { title: "Keys", content: watch(content, "stale", load), ready: load() };
}
