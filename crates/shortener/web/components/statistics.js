// The clicks of a period, for one link or for many: totals, a chart and the top lists.

/** @import { Period } from "../periods.js" */
/** @import { Report } from "../types.js" */
import { getReport, getReportCsv, getTotal } from "../api/links.js";
import { fill, h, refill } from "../dom.js";
import { download } from "../download.js";
import { calendarDay, count, number, shortName, TIME_ZONE } from "../format.js";
import { capital } from "../names.js";
import { before, inWords, lengthOf, periodIn, queryFor } from "../periods.js";
import { notePlace } from "../place.js";
import { refOf } from "../refs.js";
import { latest, perform } from "../requests.js";
import { currentRoute, linkRoute, withFilters } from "../routes.js";
import { watch } from "../views.js";
import { button } from "./button.js";
import { chart } from "./chart.js";
import { SYSTEMS } from "./conditions.js";
import { periodPicker } from "./period-picker.js";
import { failed, loading } from "./states.js";
import { topList } from "./top-list.js";

/** @typedef {{report: Report, earlier: Report | null, total: number | null}} Figures What is `null` could not be had. */

const REGIONS = new Intl.DisplayNames("en", { type: "region" });

/**
 * It keeps the period and the filters in the address, so that the view can be shared.
 * @param {string} route
 * @param {() => {ref?: string} & Record<string, string>} subject One link, or else the filters of a list.
 */
export function statistics(route, subject) {
  let period = periodIn(currentRoute().query);
  const body = h("div", { class: "statistics" }, loading());
  /** What is on the screen. @type {{figures: Figures, period: Period} | undefined} */
  let shown;
  /** The titles of the lists that are unfolded. @type {Set<string>} */
  const unfolded = new Set();
  const showLatest = latest(show, (error) => {
    shown = undefined;
    body.removeAttribute("aria-busy");
    fill(body, failed(error, load));
  });

  /** @returns {Promise<Figures>} */
  async function read() {
    const [about, query] = [subject(), queryFor(period)];
    const [report, earlier, total] = await Promise.all([
      getReport(about, query),
      getReport(about, before(query)).catch(() => null),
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
    const { ref, ...filters } = subject();
    notePlace({}, withFilters(route, { ...(!ref && filters), ...period }));
    load();
  }

  /** @type {(list: string, label: string) => HTMLElement} */
  function csvButton(list, label) {
    const query = queryFor(period);
    const save = async () => download(await getReportCsv(subject(), query, list), `${list}-${query.from}-to-${query.to}.csv`);
    const attributes = { class: "button quiet", "aria-label": `Download ${label} as CSV`, "data-control": `csv-${list}` };
    const element = button("CSV", { ...attributes, onclick: () => perform(element, "Downloading", save) }, "download");
    return element;
  }

  /** @param {Figures} figures */
  function show(figures) {
    body.removeAttribute("aria-busy");
    const state = { figures, period };
    if (JSON.stringify(shown) === JSON.stringify(state)) return;
    shown = state;
    const { report, total } = figures;
    const when = period.days && period.days !== "1" ? `in the last ${period.days} days` : `${report.from === report.to ? "on" : "in"} ${inWords(report)}`;
    const title = `Clicks by ${report.interval}`;
    /** @type {(field: string, name: string, items: Parameters<typeof topList>[1]) => HTMLElement} */
    const list = (field, name, items) => topList(name, items, { unfolded, tool: items.length > 0 && csvButton(field, name.toLowerCase()) });
    /** @type {(shares: Report["devices"], label: (name: string) => string) => Parameters<typeof topList>[1]} */
    const named = (shares, label) => shares.map(({ name, clicks }) => ({ name: name.startsWith("(") ? capital(name.slice(1, -1)) : label(name), clicks }));
    const links = report.links.map((link) => ({ name: shortName(link), clicks: link.clicks, href: withFilters(linkRoute(refOf(link)), period) }));
    refill(body,
      h("p", { class: "covers" }, h("strong", {}, inWords(report)), ` in your time zone, ${TIME_ZONE}.`, total !== null && ` In all time it has had ${count(total, "click")}.`),
      ...gaps(report).map((text) => h("p", { class: "notice" }, text)),
      totals(figures),
      h("section", { class: "card daily", "aria-label": title }, h("h2", {}, title), csvButton("series", "the chart"), chart(report, when)),
      !subject().ref && list("links", "Top links", links),
      h("p", { class: "hint" }, listsNote(report)),
      h("div", { class: "top-lists" },
        report.targets.length > 0 && list("targets", "Rules and shares", named(report.targets, (it) => capital(it.replace("split", "share").replace("default", "no rule")))),
        list("referrers", "Referrers", named(report.referrers, (it) => it)),
        list("countries", "Countries", named(report.countries, (it) => (/^[A-Z]{2}$/.test(it) && REGIONS.of(it)) || it)),
        list("devices", "Devices", named(report.devices, capital)),
        list("systems", "Systems", named(report.systems, (it) => SYSTEMS.find(([name]) => name === it)?.[1] ?? it)),
        list("browsers", "Browsers", named(report.browsers, (it) => it)),
      ),
    );
  }

  /** If this fails, what is shown stays. */
  function refresh() {
    const figures = shown?.figures;
    if (figures && !body.hasAttribute("aria-busy")) showLatest(read().catch(() => figures));
  }

  return { element: h("div", {}, periodPicker(period, update), watch(body, "stale", refresh)), update, ready: load() };
}

/** @param {Figures} figures */
function totals({ report, earlier }) {
  const length = lengthOf(report);
  const period = length === 1 ? "the day before" : `the ${number(length)} days before`;
  /** @type {(name: string, field: "clicks" | "visitors" | "botClicks") => HTMLElement} */
  function total(name, field) {
    // Clicks without detail have no visitors, and purged days would pass for a fall.
    const isComparable = earlier && !earlier.keptFrom && (field !== "visitors" || !(earlier.clicksWithoutDetail + report.clicksWithoutDetail));
    return h("div", {}, h("dt", {}, name), h("dd", {}, number(report[field])), isComparable && h("dd", { class: "hint" }, change(report[field], earlier[field], period)));
  }
  return h("dl", { class: "card totals" }, total("Clicks", "clicks"), total("Daily visitors, estimated", "visitors"), total("Bots and previews", "botClicks"));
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
const listsNote = (report) => [
  `The lists below are for ${inWords(report)}. Like visitors, they are kept by whole UTC days`,
  report.listsAreExact ? "." : ", so they differ a little from the clicks at either end.",
  report.clicksWithoutDetail ? ` They lack ${count(report.clicksWithoutDetail, "click")} of which only the UTC day is known.` : "",
  report.referrerError ? ` A referrer may have had up to ${count(report.referrerError, "click")} more than it shows.` : "",
].join("");
