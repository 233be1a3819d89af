// The links that match some filters, a page at a time.

import { countLinks, listLinks } from "../api/links.js";
import { fill, focusHeading, h, rowsOf } from "../dom.js";
import { count, number } from "../format.js";
import { isManaged, knownLink } from "../known.js";
import { ownerName } from "../names.js";
import { notePlace } from "../place.js";
import { refOf } from "../refs.js";
import { latest, perform } from "../requests.js";
import { listRoute } from "../routes.js";
import { watch } from "../views.js";
import { button } from "./button.js";
import { linkRow } from "./link-row.js";
import { empty, failed, loading } from "./states.js";

/** @typedef {{q: string, tag: string, state: string, owner: string, domain: string, targetHost: string, createdBy: string, sort: string}} Filters */
/** @typedef {{filters: Filters, refs: string[], damaged: string[], nextCursor: string | null, stoppedEarly: boolean, total?: {links: number, isExact: boolean}}} Found */

const PAGE_SIZE = 20;
const MAX_PAGE_SIZE = 1000;
/** For bringing back a long list, or a search that was continued. */
const MAX_REQUESTS = 20;

/** @param {(ref: string) => HTMLElement} checkbox */
export function linkList(checkbox) {
  const rows = h("ul", { class: "card rows", "aria-label": "Links" });
  const status = h("p", { class: "hint", role: "status" });
  const countAll = button("Count them all", { class: "button quiet", hidden: true, onclick: () => perform(countAll, "Counting", countOn) });
  const end = h("div", { class: "list-end" }, loading());
  const element = h("div", { class: "link-list" }, h("div", { class: "list-total" }, status, countAll), rows, end);
  /** @type {Found | undefined} */
  let found;
  /** @type {Filters | undefined} */
  let asked;
  /** What was counted on request, for the list that is shown. @type {Found["total"]} */
  let counted;
  let retry = () => {};
  /** Whether something changed after the request under way was sent. */
  let isOvertaken = false;
  const showRows = rowsOf(rows, (/** @type {string} */ ref) =>
    linkRow(ref, { checkbox: checkbox(ref), showsOwner: Boolean(found?.filters.owner), routeWith: (more) => listRoute({ ...found?.filters, ...more }) }),
  );
  const showLatest = latest(show, (error) => {
    element.removeAttribute("aria-busy");
    // The rows of other filters must not pass for the result.
    if (found?.filters !== asked) {
      found = undefined;
      showRows([]);
    }
    fill(status);
    countAll.hidden = true;
    fill(end, failed(error, retry));
  });

  /**
   * @param {Filters} filters
   * @param {number} [wanted] How many rows.
   */
  function load(filters, wanted) {
    [asked, counted] = [filters, undefined];
    return request(() => read(start(filters), wanted || PAGE_SIZE, Boolean(wanted)));
  }

  async function countOn() {
    const filters = found?.filters;
    await countLinks({ ...filters }, (links, isExact) => {
      if (filters !== asked || !element.isConnected) return false;
      counted = { links, isExact };
      draw(true);
      return true;
    });
  }

  /** @param {() => Promise<Found>} reading */
  function request(reading) {
    retry = () => request(reading);
    isOvertaken = false;
    element.setAttribute("aria-busy", "true");
    return showLatest(reading());
  }

  /** A failure keeps the rows as they are. A search that ran out of time is too costly to repeat unasked. */
  function reread() {
    const shown = found;
    counted = undefined;
    isOvertaken = element.hasAttribute("aria-busy");
    if (!shown || shown.stoppedEarly || isOvertaken) return;
    showLatest(read(start(shown.filters), Math.max(rows.children.length, PAGE_SIZE), true).catch(() => shown));
  }

  /** @param {Found} result */
  function show(result) {
    const [hadFocus, before] = [end.matches(":focus-within") && element.hasAttribute("aria-busy"), rows.children.length];
    if (result.filters !== found?.filters) showRows([]);
    const isSameEnd = found?.nextCursor === result.nextCursor && found.filters === result.filters && !element.hasAttribute("aria-busy");
    found = result;
    element.removeAttribute("aria-busy");
    draw(isSameEnd && Boolean(result.nextCursor));
    if (element.isConnected) notePlace({ rows: result.refs.length });
    const next = rows.children[before]?.querySelector("a") ?? end.querySelector("button");
    if (hadFocus && next) next.focus();
    else if (hadFocus) focusHeading();
    if (isOvertaken) reread();
  }

  function draw(keepsEnd = false) {
    const shown = found;
    if (!shown) return;
    const { filters, refs, damaged, nextCursor, stoppedEarly } = shown;
    showRows(refs.filter((ref) => stillFits(ref, filters.state)));
    const total = rows.children.length;
    const leftOut = damaged.length ? `. Left out because the store cannot read them: ${damaged.join(", ")}` : "";
    const text = (nextCursor ? `${number(total)} of ${inAll({ ...shown, total: counted ?? shown.total }, total)}` : count(total, "link")) + leftOut;
    if (status.textContent !== text) fill(status, text);
    countAll.hidden = !nextCursor || Boolean((counted ?? shown.total)?.isExact);
    status.classList.toggle("spoken", !total && !nextCursor && !leftOut);
    if (keepsEnd) return;
    const onclick = () => found && request(read.bind(null, found, found.refs.length + PAGE_SIZE, false));
    fill(end, nextCursor ? button(stoppedEarly ? "Keep searching" : "Show more", { onclick }) : !total && nothing(filters));
  }

  watch(element, "links", () => draw(Boolean(found?.nextCursor) || element.hasAttribute("aria-busy")));
  return { element: watch(element, "stale", reread), load };
}

/** @type {(found: Found, shown: number) => string} */
function inAll({ refs, total }, shown) {
  // Rows that no longer fit, such as deleted ones, were counted.
  const links = Math.max(shown, (total?.links ?? 0) - (refs.length - shown));
  return `${total?.isExact ? "" : "at least "}${count(links, "link")}`;
}

/** @type {(filters: Filters) => Found} */
const start = (filters) => ({ filters, refs: [], damaged: [], nextCursor: "", stoppedEarly: false });

/**
 * Reads on from `found`, until there are `wanted` links if `persists`, and else for one page.
 * @param {Found} found
 * @param {number} wanted
 * @param {boolean} persists
 */
async function read(found, wanted, persists) {
  for (let left = persists ? MAX_REQUESTS : 1; left > 0 && found.nextCursor !== null && found.refs.length < wanted; left--) {
    const limit = String(Math.min(wanted - found.refs.length, MAX_PAGE_SIZE));
    const { items, damaged = [], total, totalIsExact, ...end } = await listLinks({ ...found.filters, cursor: found.nextCursor, limit });
    const refs = [...new Set([...found.refs, ...items.map(refOf)])];
    found = { ...found, ...end, refs, total: total === null ? found.total : { links: total, isExact: totalIsExact }, damaged: [...found.damaged, ...damaged] };
  }
  return found;
}

/**
 * @param {string} ref
 * @param {string} state
 */
function stillFits(ref, state) {
  const link = knownLink(ref);
  if (!isManaged(link)) return false;
  return state === "blocked" ? link.blocked : state ? link.state === state : link.state !== "deleted";
}

/** @param {Filters} filters */
function nothing({ q, tag, state, owner, domain, targetHost, createdBy }) {
  if (q || tag || state || domain || targetHost || createdBy) return empty("search", "No links match", "Try other words, another tag or another state.");
  if (owner && owner !== "*") return empty("link", "No links yet", `There are none in ${ownerName(owner)}.`);
  const begin = h("a", { class: "button primary", href: "#/" }, "Shorten a link");
  return empty("link", "No links yet", "Links appear here with their clicks.", begin);
}
