// An owner's links or, for an admin, anyone's.

import { hasRole } from "../account.js";
import { exportLinks } from "../api/links.js";
import { button } from "../components/button.js";
import { field, input, select } from "../components/field.js";
import { filterBar, noteFilters, searchField } from "../components/filters.js";
import { icon } from "../components/icon.js";
import { linkList } from "../components/link-list.js";
import { actorFilter, listFilters } from "../components/list-filters.js";
import { menu } from "../components/menu.js";
import { linkSelection } from "../components/selection.js";
import { h } from "../dom.js";
import { download } from "../download.js";
import { notePlace, place } from "../place.js";
import { loaded, perform } from "../requests.js";

/** @type {[string, string][]} */
const STATES = [
  ["", "Not deleted"],
  ["active", "Active"],
  ["scheduled", "Not started"],
  ["usedUp", "Used up"],
  ["expired", "Expired"],
  ["disabled", "Disabled"],
  ["blocked", "Blocked"],
  ["hostBlocked", "Host blocked"],
  ["deleted", "Deleted"],
];

/** @param {import("../routes.js").Route} route */
export function screen({ query }) {
  const words = searchField("Search", "Search links", query.get("q"));
  const state = field("State", select("state", STATES, query.get("state") ?? ""), { look: "unlabelled" });
  const order = field("Order", select("sort", [["", "Newest first"], ["clicks", "Most clicked"]], query.get("sort") ?? ""), { look: "unlabelled" });
  const maker = actorFilter("Made by", query.get("createdBy") ?? "");
  // It comes from the screen of blocks, and shows only as its chip.
  const host = field("Leads to", input("targetHost", { value: query.get("targetHost") }));
  host.element.hidden = true;
  const selection = linkSelection(() => filters());
  const [shared, list] = [listFilters(query), linkList(selection.checkbox)];
  const filters = () => ({ q: words.control.value.trim(), ...shared.read(), state: state.control.value, targetHost: host.control.value, createdBy: maker.control.value });
  const view = () => ({ ...filters(), sort: order.control.value });

  const save = async () => download(await exportLinks(filters()), "links.csv");
  const exportButton = button("Export", { onclick: () => perform(exportButton, "Exporting", save) }, "download");
  const openQrArchive = async () => (await loaded(import("../components/qr-dialogs.js"))).openQrArchive(shared.read());
  const qrButton = button("QR codes", { onclick: () => perform(qrButton, "Downloading QR codes", openQrArchive) });

  function search() {
    notePlace({ rows: 0 });
    noteFilters("#/links", view());
    list.load(view());
  }

  const bar = filterBar({ first: words, filters: [...shared.fields, state, maker, host], order, onChange: search });
  // What was selected may be out of sight under other filters.
  bar.addEventListener("input", () => selection.reset());
  words.control.before(icon("search"));
  noteFilters("#/links", view());

  const content = h("div", {},
    h("div", { class: "heading" },
      h("h1", {}, "Links"),
      h("div", { class: "buttons" },
        menu([hasRole("manager") && h("a", { class: "button", href: "#/import" }, "Import"), hasRole("editor") && selection.toggle, exportButton, qrButton], "on-phones"),
        hasRole("creator") && h("a", { class: "button primary", href: "#/" }, icon("plus"), "New link"),
      ),
    ),
    bar,
    selection.bar,
    list.element,
  );
  return { title: "Links", content, ready: list.load(view(), place().rows) };
}
