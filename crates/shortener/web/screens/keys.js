// Every key, for an admin.

/** @import { Key } from "../types.js" */
import { listKeys } from "../api.js";
import { button } from "../components/button.js";
import { openIssuer } from "../components/key-dialogs.js";
import { keyRow } from "../components/key-row.js";
import { empty, failed, loading } from "../components/states.js";
import { fill, h } from "../dom.js";

export function keysScreen() {
  const rows = h("ul", { class: "card rows", "aria-label": "Keys" });
  const end = h("div", { class: "list-end" }, loading());

  async function load() {
    try {
      const { items } = await listKeys();
      fill(rows, ...items.toReversed().map((key) => keyRow(key, showEnd)));
      showEnd();
    } catch (error) {
      fill(end, failed(error, load));
    }
  }

  /** @param {Key} key */
  function add(key) {
    rows.prepend(keyRow(key, showEnd));
    showEnd();
  }

  function showEnd() {
    fill(end, !rows.children.length && empty("key", "No keys yet", "Issue one for each person or program that makes links."));
  }

  load();
  const content = h("div", {},
    h("div", { class: "heading" },
      h("h1", {}, "Keys"),
      button("New key", { class: "button primary", onclick: () => openIssuer(add) }, "plus"),
    ),
    rows,
    end,
  );
  return { title: "Keys", content };
}
