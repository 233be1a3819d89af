// A link's totals, its chart and its top lists.

/** @import { Stats } from "../types.js" */
import { getStats } from "../api.js";
import { fill, h, refill } from "../dom.js";
import { number } from "../format.js";
import { button } from "./button.js";
import { chart } from "./chart.js";
import { failed, loading } from "./states.js";
import { topList } from "./top-list.js";

const PERIODS = [7, 30, 90, 365];
const REGIONS = new Intl.DisplayNames("en", { type: "region" });

/** @param {string} code */
export function statistics(code) {
  const element = h("div", { class: "statistics" }, loading());
  let newest = 0;

  /** @param {number} days */
  async function load(days) {
    const request = ++newest;
    try {
      const stats = await getStats(code, days);
      if (request === newest) show(stats, days);
    } catch (error) {
      if (request === newest) fill(element, failed(error, () => load(days)));
    }
  }

  /**
   * @param {Stats} stats
   * @param {number} shown
   */
  function show(stats, shown) {
    const periods = PERIODS.map((days) =>
      button(`${days} days`, {
        class: "",
        "aria-pressed": String(days === shown),
        "data-control": `days-${days}`,
        onclick: () => load(days),
      }),
    );
    refill(element,
      h("dl", { class: "card totals" }, total("Clicks in all", stats.clicks), total("Bots and previews", stats.botClicks)),
      h("section", { class: "card daily", "aria-label": "Clicks by day" },
        h("h2", {}, "Clicks by day ", h("span", { class: "hint" }, "UTC")),
        h("div", { class: "segments", role: "group", "aria-label": "Period" }, ...periods),
        chart(stats.days),
      ),
      h("div", { class: "top-lists" },
        topList("Referrers", stats.referrers, plain),
        topList("Devices", stats.devices, capitalised),
        topList("Countries", stats.countries, country),
      ),
    );
  }

  load(30);
  return element;
}

/** @type {(name: string, value: number) => HTMLElement} */
const total = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, number(value)));

/** @param {string} name */
const capitalised = (name) => name.charAt(0).toUpperCase() + name.slice(1);

/** @param {string} name The API's own names, such as `(direct)`, stand in brackets. */
const plain = (name) => (name.startsWith("(") ? capitalised(name.slice(1, -1)) : name);

/** @param {string} name */
const country = (name) => (/^[A-Z]{2}$/i.test(name) && REGIONS.of(name.toUpperCase())) || plain(name);
