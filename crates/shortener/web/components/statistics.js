// The clicks of a period, for one link or for many: totals, a chart and the top lists.

/** @import { Source, Subject } from "../api/reports.js" */
/** @import { Period } from "../periods.js" */
/** @import { Report } from "../types.js" */
import { getTotal } from "../api/links.js";
import { ownReports } from "../api/reports.js";
import { fill, h, refill } from "../dom.js";
import { download } from "../download.js";
import { explain } from "../explain.js";
import { calendarDay, count, number, shortName, ZONE_NAME } from "../format.js";
import { isProblem } from "../http.js";
import { before, inWords, lengthOf, periodIn, queryFor } from "../periods.js";
import { notePlace } from "../place.js";
import { refOf } from "../refs.js";
import { latest, perform } from "../requests.js";
import { currentRoute } from "../routes.js";
import { watch } from "../views.js";
import { button } from "./button.js";
import { chart } from "./chart.js";
import { periodPicker } from "./period-picker.js";
import { listsOf } from "./report-lists.js";
import { shareButton } from "./share-report.js";
import { empty, failed, loading } from "./states.js";
import { topList } from "./top-list.js";

/** @typedef {{report: Report, earlier: Report | null, total: number | null}} Figures What is `null` could not be had. */

/**
 * It keeps the period and the filters in the address, so that the view can be shared.
 * @param {(period: Period) => string} address
 * @param {() => Subject} subject
 * @param {object} [more]
 * @param {Source} [more.shared] For a report that someone has shared, which leads nowhere else.
 * @param {(to: {ref: string} | {tag: string}) => void} [more.narrow] For a click on a link or a tag in a list.
 */
export function statistics(address, subject, { shared, narrow } = {}) {
  const source = shared ?? ownReports(subject);
  let period = periodIn(currentRoute().query);
  const body = h("div", { class: "statistics" }, loading());
  /** What is on the screen. @type {{figures: Figures, period: Period, about: Subject} | undefined} */
  let shown;
  /** The titles of the lists that are unfolded. @type {Set<string>} */
  const unfolded = new Set();
  const showLatest = latest(show, (error) => {
    shown = undefined;
    body.removeAttribute("aria-busy");
    fill(body, shared && isProblem(error, "not-found") ? empty("alert", "Nothing to show", explain(error)) : failed(error, load));
  });

  /** @returns {Promise<Figures>} */
  async function read() {
    const [about, query] = [subject(), queryFor(period)];
    const [report, earlier, total] = await Promise.all([
      source.report(query),
      source.report(before(query)).catch(() => null),
      about.ref ? getTotal(about.ref).catch(() => null) : null,
    ]);
    return { report, earlier, total };
  }

  function load() {
    body.setAttribute("aria-busy", "true");
    return showLatest(read());
  }

  /** @param {Period} [chosen] */
  function update(chosen = period) {
    period = chosen;
    notePlace({}, address(period));
    load();
  }

  /** @type {(name: string, file: Record<string, string>, attributes: Record<string, string>) => HTMLElement} */
  function downloadButton(name, file, attributes) {
    const save = async () => download(await source.file({ ...queryFor(period), ...file }));
    const element = button(name, { ...attributes, onclick: () => perform(element, "Downloading", save) }, "download");
    return element;
  }

  /** @type {(list: string, label: string) => HTMLElement} */
  const csvButton = (list, label) =>
    downloadButton("CSV", { format: "csv", list }, { class: "button quiet", "aria-label": `Download ${label} as CSV`, "data-control": `csv-${list}` });

  /** @param {Figures} figures */
  function show(figures) {
    body.removeAttribute("aria-busy");
    const state = { figures, period, about: subject() };
    if (JSON.stringify(shown) === JSON.stringify(state)) return;
    shown = state;
    const { report, total } = figures;
    const when = period.days && period.days !== "1" ? `in the last ${period.days} days` : `${report.from === report.to ? "on" : "in"} ${inWords(report)}`;
    const title = `Clicks by ${report.interval}`;
    /** @type {(field: string, name: string, items: Parameters<typeof topList>[1]) => HTMLElement} */
    const list = (field, name, items) => topList(name, items, { total: report.clicks, unfolded, tool: items.length > 0 && csvButton(field, name.toLowerCase()) });
    const links = report.links.map((link) => ({ name: shortName(link), clicks: link.clicks, choose: narrow && (() => narrow({ ref: refOf(link) })) }));
    const tags = report.tags.map((tag) => ({ ...tag, choose: narrow && (() => narrow({ tag: tag.name })) }));
    const zone = `${period.tz === ZONE_NAME ? "your time zone," : "the time zone"} ${period.tz.replaceAll("_", " ")}`;
    refill(body,
      h("div", { class: "report-head" },
        h("p", { class: "covers" }, h("strong", {}, inWords(report)), ` in ${zone}.`, total !== null && ` In all time it has had ${count(total, "click")}.`),
        h("div", { class: "buttons" }, !shared && shareButton(subject), downloadButton("Workbook", { format: "xlsx" }, { "data-control": "workbook" })),
      ),
      ...gaps(report).map((text) => h("p", { class: "notice" }, text)),
      totals(figures),
      h("section", { class: "card daily", "aria-label": title }, h("h2", {}, title), csvButton("series", "the chart"), chart(report, when)),
      !subject().ref && !report.targets.length && h("div", { class: "top-lists" }, list("links", "Top links", links), tags.length > 0 && list("tags", "Top tags", tags)),
      ...listNotes(report).map((text) => h("p", { class: "hint" }, text)),
      h("div", { class: "top-lists" }, ...listsOf(report).map(([field, name, items]) => list(field, name, items))),
    );
  }

  /** If this fails, what is shown stays, unless it is no longer shared. */
  function refresh() {
    const figures = shown?.figures;
    if (figures && !body.hasAttribute("aria-busy")) showLatest(read().catch((error) => (shared && isProblem(error, "not-found") ? Promise.reject(error) : figures)));
  }

  return { element: h("div", {}, periodPicker(period, update), watch(body, "stale", refresh)), update, ready: load(), address: () => address(period) };
}

/** @param {Figures} figures */
function totals({ report, earlier }) {
  const length = lengthOf(report);
  const period = length === 1 ? "the day before" : `the ${number(length)} days before`;
  /** @type {(name: string, field: "clicks" | "scans" | "visitors" | "botClicks") => HTMLElement} */
  function total(name, field) {
    // Clicks without detail have no visitors, and purged days would pass for a fall.
    const isComparable = earlier && !earlier.keptFrom && (field !== "visitors" || !(earlier.clicksWithoutDetail + report.clicksWithoutDetail));
    return h("div", {}, h("dt", {}, name), h("dd", {}, number(report[field])), isComparable && h("dd", { class: "hint" }, change(report[field], earlier[field], period)));
  }
  return h("dl", { class: "card totals" },
    total("Clicks", "clicks"),
    report.scans > 0 && total("Of these, QR scans", "scans"),
    total("Daily visitors, estimated", "visitors"),
    total("Bots and previews", "botClicks"),
  );
}

/** @type {(now: number, then: number, period: string) => string} */
function change(now, then, period) {
  if (!then) return `None in ${period}`;
  const percent = Math.round((100 * (now - then)) / then);
  return percent ? `${number(Math.abs(percent))}% ${percent > 0 ? "more" : "fewer"} than in ${period}` : `As in ${period}`;
}

/** @param {Report} report */
const gaps = ({ keptFrom, damaged }) => [
  ...(keptFrom ? [`Clicks from before ${calendarDay(keptFrom)} are no longer kept by day, and are missing here.`] : []),
  ...(damaged.length ? [`The statistics of ${damaged.join(", ")} cannot be read, and are missing here.`] : []),
];

/** @param {Report} report */
const listNotes = ({ listsAreExact, clicksWithoutDetail, referrerError }) => [
  ...(listsAreExact ? [] : ["An earlier release kept the first or the last of these days by the whole UTC day. Its part of the lists is an estimate."]),
  ...(clicksWithoutDetail ? [`Of ${count(clicksWithoutDetail, "click")} only the UTC day is known.`] : []),
  ...(referrerError ? [`A referrer may have had up to ${count(referrerError, "click")} more than it shows.`] : []),
];
