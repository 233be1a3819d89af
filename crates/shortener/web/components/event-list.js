// Events, newest first, a page at a time.

/** @import { Child } from "../dom.js" */
/** @import { EventPage, HistoryEvent } from "../types.js" */
import { hasRole } from "../account.js";
import { fill, h, rowsOf } from "../dom.js";
import { dateAndTime } from "../format.js";
import { actorName } from "../names.js";
import { latest } from "../requests.js";
import { watch } from "../views.js";
import { openUndo } from "./bulk-preview.js";
import { button } from "./button.js";
import { changeList } from "./changes.js";
import { failed, loading } from "./states.js";

const PAGE_SIZE = 20;
const MAX_SHOWN = 1000;
const REQUESTS_PER_PAGE = 10;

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
  /** A filter may need many requests to fill a page. */
  let requests = REQUESTS_PER_PAGE;

  /** It always reads from the newest, so that nothing is missing between old rows and new ones. */
  function load(further = 0) {
    wanted = Math.min(wanted + further, MAX_SHOWN);
    if (further) requests += REQUESTS_PER_PAGE;
    return showLatest(readAll());
  }

  async function readAll() {
    const page = await read({ limit: String(wanted) });
    for (let left = requests; left > 1 && page.nextCursor && page.items.length < wanted; left--) {
      const next = await read({ limit: String(wanted - page.items.length), cursor: page.nextCursor });
      page.items.push(...next.items);
      page.nextCursor = next.nextCursor;
    }
    return page;
  }

  /** For other filters, whose result the old rows must not pass for. */
  function restart() {
    [wanted, requests] = [PAGE_SIZE, REQUESTS_PER_PAGE];
    showRows([]);
    fill(end, loading());
    return load();
  }

  /** @param {EventPage} page */
  function draw({ items, nextCursor }) {
    showRows(items);
    const hint = nextCursor ? "Earlier events can be found under Activity, by their date." : !items.length && "No such change is on record.";
    if (!nextCursor || items.length >= MAX_SHOWN) fill(end, hint && h("p", { class: "hint" }, hint));
    else if (!more.isConnected) fill(end, more);
  }

  /** @param {HistoryEvent} event */
  function row(event) {
    const { editId } = event;
    return h("li", { class: "event" },
      h("div", { class: "row-text" },
        h("p", { class: "event-name" }, ...headline(event)),
        h("p", { class: "hint" }, `${dateAndTime(event.at)}, by `, h("bdi", {}, actorName(event.actor)), `, ${VIA[event.via] ?? event.via}`, editId && ", with other links"),
        changeList(event.changes),
      ),
      action?.(event),
      editId && hasRole("editor", event.owner) && button("Undo for all links", { onclick: () => openUndo(editId) }),
    );
  }

  return { element: watch(h("div", {}, rows, end), "stale", () => load()), load, restart };
}
