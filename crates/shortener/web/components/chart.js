// Clicks by day: bars for the eye, and the same figures as a table.

/** @import { Day } from "../types.js" */
import { fill, h } from "../dom.js";
import { count, number, utcDay } from "../format.js";

/** @param {Day[]} days Oldest first. */
export function chart(days) {
  const total = days.reduce((sum, day) => sum + day.clicks, 0);
  const top = axisTop(Math.max(...days.map((day) => day.clicks)));
  const summary = `${count(total, "click")} in the last ${days.length} days`;
  const readout = h("p", { class: "hint" }, summary);

  /** @param {Day} day */
  function bar(day) {
    const onpointerenter = () => fill(readout, `${count(day.clicks, "click")} on ${utcDay(day.date)}`);
    const element = h("div", { class: day.clicks ? "bar" : "", onpointerenter });
    element.style.setProperty("--share", String(day.clicks / top));
    return element;
  }

  const marks = [days[0], days[days.length >> 1], days.at(-1)].map((day) => h("span", {}, day && utcDay(day.date)));
  return h("div", { class: "chart" },
    readout,
    h("div", { class: "plot", role: "img", "aria-label": `Bar chart of ${summary}` },
      h("div", { class: "y-axis" }, ...[top, top / 2, 0].map((value) => h("span", {}, number(value)))),
      h("div", { class: "bars", onpointerleave: () => fill(readout, summary) }, ...days.map(bar)),
      h("div", { class: "x-axis" }, ...marks),
    ),
    table(days.filter((day) => day.clicks || day.botClicks)),
  );
}

/**
 * A round number above the peak, whose half is whole.
 * @param {number} peak
 */
function axisTop(peak) {
  const half = Math.max(peak / 2, 1);
  const step = 10 ** Math.floor(Math.log10(half));
  return 2 * step * Math.ceil(half / step);
}

/** @param {Day[]} days */
function table(days) {
  /** @type {(tag: "th" | "td", ...cells: string[]) => HTMLElement} */
  const row = (tag, ...cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
  const rows = days.toReversed().map((day) => row("td", utcDay(day.date), number(day.clicks), number(day.botClicks)));
  return rows.length > 0 && h("details", {},
    h("summary", {}, "Show as a table"),
    h("table", {}, h("thead", {}, row("th", "Day (UTC)", "Clicks", "Bots")), h("tbody", {}, ...rows)),
  );
}
