// The clicks of all of an owner's links, or of a tag, a domain or one of them.

import { field, input } from "../components/field.js";
import { filterBar, setFilter, teamRoute } from "../components/filters.js";
import { listFilters } from "../components/list-filters.js";
import { statistics } from "../components/statistics.js";
import { fill, focusHeading, h } from "../dom.js";
import { notePlace } from "../place.js";
import { linkRoute } from "../routes.js";

/** @param {import("../routes.js").Route} route */
export function screen({ query }) {
  const filters = listFilters(query);
  // It is set by a click in the report, and shows only as its chip.
  const link = field("Link", input("link", { value: query.get("link") }));
  link.element.hidden = true;
  const toLink = h("div");
  const subject = () => (link.control.value ? { ref: link.control.value } : filters.read());

  /** @param {{ref: string} | {tag: string}} to */
  function narrow(to) {
    // So that Back leads to the wider report.
    history.pushState(history.state, "");
    if ("ref" in to) setFilter(link, to.ref);
    else setFilter(filters.tag, to.tag);
    scrollTo(0, 0);
    focusHeading();
  }

  function showLink() {
    const ref = link.control.value;
    fill(toLink, ref && h("a", { class: "button", href: linkRoute(ref) }, "Open the link’s page"));
    // They say nothing of one link, and apply again once that is removed.
    for (const other of filters.fields) if (other) other.control.disabled = Boolean(ref);
  }

  function onChange() {
    showLink();
    update();
  }

  const { element, update, ready, address } = statistics((period) => teamRoute("#/clicks", { ...filters.read(), link: link.control.value, ...period }), subject, { narrow });
  const bar = filterBar({ filters: [...filters.fields, link], onChange });
  showLink();
  notePlace({}, address());
  return { title: "Clicks", content: h("div", {}, h("div", { class: "heading" }, h("h1", {}, "Clicks")), bar, toLink, element), ready };
}
