// A short list that is read whole, and again whenever it may have changed.

/** @import { Child } from "../dom.js" */
import { fill, h, rowsOf } from "../dom.js";
import { latest } from "../requests.js";
import { notify, watch } from "../views.js";
import { failed, loading } from "./states.js";
import { toast } from "./toast.js";

/**
 * @template T
 * @param {object} parts
 * @param {string} parts.label
 * @param {() => Promise<T[]>} parts.read
 * @param {(item: T) => HTMLElement} parts.row
 * @param {(items: T[]) => Child} parts.below Such as what to do if there are none.
 */
export function liveList({ label, read, row, below }) {
  const rows = h("ul", { class: "card rows", "aria-label": label });
  const end = h("div", { class: "list-end" }, loading());
  // A row is known by all that it shows, so one that has not changed keeps the focus.
  const showRows = rowsOf(rows, row, JSON.stringify);
  /** Whether the rows are the answer to another question, such as an earlier search. */
  let areOutdated = false;
  const showLatest = latest(draw, (error) => {
    if (areOutdated) showRows([]);
    fill(end, failed(error, reread));
  });
  const reread = () => showLatest(read());

  function load() {
    areOutdated = true;
    return reread();
  }

  /** @param {T[]} items */
  function draw(items) {
    areOutdated = false;
    showRows(items);
    fill(end, below(items));
  }

  return { element: watch(h("div", {}, rows, end), "stale", reread), load };
}

/**
 * @param {Child[]} name
 * @param {Child[]} facts
 * @param {Child[]} actions
 */
export const plainRow = (name, facts, ...actions) =>
  h("li", { class: "row plain-row", "data-watches": true },
    h("div", { class: "row-text" }, h("div", { class: "row-name" }, ...name), h("p", { class: "facts" }, ...facts)),
    h("div", { class: "row-actions" }, ...actions),
  );

/** Says what has been done, and has every list read again. @param {string} news */
export function announce(news) {
  toast(news);
  notify("stale");
}

/** Text of a user's, cut short where it does not fit. @param {string | null | undefined} text */
export const clipped = (text) => text && h("bdi", { class: "clipped", title: text }, text);
