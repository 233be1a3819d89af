// Events, newest first, a page at a time.

/** @import { Child } from "../dom.js" */
/** @import { EventPage, HistoryEvent } from "../types.js" */
import { fill, h, rowsOf } from "../dom.js";
import { dateAndTime } from "../format.js";
import { actorName } from "../names.js";
import { latest } from "../requests.js";
import { watch } from "../views.js";
import { button } from "./button.js";
import { changeList } from "./changes.js";
import { failed, loading } from "./states.js";

const PAGE_SIZE = 20;
const MAX_SHOWN = 1000;

/** @type {Record<string, string>} */
const VIA = { page: "on this page", api: "through the API", "command-line": "from the command line", yourls: "through the YOURLS API", import: "in an import" };

/**
 * @param {(query: Record<string, string>) => Promise<EventPage>} read
 * @param {(event: HistoryEvent) => Child[]} headline
 * @param {(event: HistoryEvent) => Child} [action]
 */
export function eventList(read, headline, action) {
  const rows = h("ul", { class: "card rows", "aria-label": "Events" });
  const end = h("div", { class: "list-end" }, loading());
  const more = button("Show earlier", { onclick: () => load(PAGE_SIZE) });
  const showRows = rowsOf(rows, row, JSON.stringify);
  const showLatest = latest(draw, (error) => fill(end, failed(error, () => load())));
  let wanted = PAGE_SIZE;

  /** It always reads from the newest, so that nothing is missing between old rows and new ones. */
  function load(further = 0) {
    wanted = Math.min(wanted + further, MAX_SHOWN);
    return showLatest(read({ limit: String(wanted) }));
  }

  /** @param {EventPage} page */
  function draw({ items, nextCursor }) {
    showRows(items);
    const hint = nextCursor ? "Earlier events can be read with the command line." : !items.length && "No change is on record.";
    if (!nextCursor || wanted === MAX_SHOWN) fill(end, hint && h("p", { class: "hint" }, hint));
    else if (!more.isConnected) fill(end, more);
  }

  /** @param {HistoryEvent} event */
  function row(event) {
    return h("li", { class: "event" },
      h("div", { class: "row-text" },
        h("p", { class: "event-name" }, ...headline(event)),
        h("p", { class: "hint" }, `${dateAndTime(event.at)}, by `, h("bdi", {}, actorName(event.actor)), `, ${VIA[event.via] ?? event.via}`),
        changeList(event.changes),
      ),
      action?.(event),
    );
  }

  return { element: watch(h("div", {}, rows, end), "stale", () => load()), load };
}
