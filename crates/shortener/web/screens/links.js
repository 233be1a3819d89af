// An owner's links or, for an admin, anyone's.

import { account } from "../account.js";
import { field, input, select, VERBATIM } from "../components/field.js";
import { icon } from "../components/icon.js";
import { linkList } from "../components/link-list.js";
import { h } from "../dom.js";
import { listRoute } from "../routes.js";

const TYPING_PAUSE_MS = 200;

/** @param {URLSearchParams} query */
export function linksScreen(query) {
  const { admin } = account.me;
  const words = searchField("Search", "Search links", query.get("q"));
  const tag = searchField("Tag", "Filter by tag", query.get("tag"));
  const owner = ownerField((admin && query.get("owner")) || "");
  const list = linkList();
  const filters = () => ({ q: words.control.value.trim(), tag: tag.control.value.trim(), owner: owner.control.value });
  let timer = 0;

  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MS);
  }

  function search() {
    if (!content.isConnected) return;
    // In the address, the filters survive a reload and a visit to one of the links.
    history.replaceState(null, "", listRoute(filters()));
    list.load(filters());
  }

  words.control.before(icon("search"));
  const content = h("div", {},
    h("div", { class: "heading" },
      h("h1", {}, "Links"),
      h("a", { class: "button primary", href: "#/" }, icon("plus"), "New link"),
    ),
    h("div", { class: "filters", role: "search", oninput }, words.element, tag.element, admin && owner.element),
    list.element,
  );
  list.load(filters());
  return { title: "Links", content };
}

/** @type {(label: string, placeholder: string, value: string | null) => ReturnType<typeof field>} */
const searchField = (label, placeholder, value) =>
  field(label, input(label.toLowerCase(), { ...VERBATIM, type: "search", placeholder, value }), { look: "unlabelled" });

/** @param {string} chosen One owner is chosen from the Keys screen. */
function ownerField(chosen) {
  const choices = new Map([["", "My links"], ["*", "All owners"]]);
  if (!choices.has(chosen)) choices.set(chosen, chosen);
  return field("Owner", select("owner", [...choices], chosen), { look: "unlabelled" });
}
