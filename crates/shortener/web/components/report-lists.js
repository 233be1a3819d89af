// The lists of a report, in words.

/** @import { Report } from "../types.js" */
import { withoutScheme } from "../format.js";
import { SYSTEMS } from "./conditions.js";
import { capital } from "../wording.js";

/** @typedef {[field: string, title: string, items: {name: string, clicks: number}[]]} ShownList */

const REGIONS = new Intl.DisplayNames("en", { type: "region" });

/** Targets and campaign values are left out while they would say nothing. @param {Report} report */
export function listsOf(report) {
  /** @type {(field: "referrers" | "countries" | "devices" | "systems" | "browsers" | "sources" | "mediums" | "campaigns", label?: (name: string) => string) => ShownList} */
  const list = (field, label = (it) => it) => [
    field,
    capital(field),
    report[field].map(({ name, clicks }) => ({ name: isOwnWord(name) ? capital(name.slice(1, -1)) : label(name), clicks })),
  ];
  const campaigns = /** @type {const} */ (["sources", "mediums", "campaigns"]).filter((field) => report[field].some(({ name }) => !isOwnWord(name)));
  /** @type {ShownList[]} */
  const targets = report.targets.some(({ id }) => id) ? [["targets", "Rules and shares", report.targets.map(target)]] : [];
  return [
    ...targets,
    ...campaigns.map((field) => list(field)),
    list("referrers"),
    list("countries", (it) => (/^[A-Z]{2}$/.test(it) && REGIONS.of(it)) || it),
    list("devices", capital),
    list("systems", (it) => SYSTEMS.find(([name]) => name === it)?.[1] ?? it),
    list("browsers"),
  ];
}

/** @param {string} name */
const isOwnWord = (name) => /^\((direct|other|unknown|none)\)$/.test(name);

/** @param {Report["targets"][number]} row */
function target({ name, longUrl, clicks }) {
  const place = capital(name.replace("split", "share").replace("default", "no rule").replace(/^\((.*)\)$/, "$1"));
  return { name: longUrl ? `${place}: ${withoutScheme(longUrl)}` : place, clicks };
}
