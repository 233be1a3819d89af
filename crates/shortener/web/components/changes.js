// The fields of something, before and after a change.

/** @import { Audience, Changes, HistoryEvent, Link, Portion, Rule } from "../types.js" */
import { h, spoken } from "../dom.js";
import { dateAndTime } from "../format.js";
import { ownerName } from "../names.js";
import { AUDIENCES } from "./audience-field.js";
import { describe } from "./conditions.js";
import { labelOf } from "../wording.js";

/** @param {Changes} changes */
export const changeList = (changes) =>
  h("ul", { class: "changes" },
    ...Object.entries(changes).map(([name, { from, to }]) =>
      h("li", {},
        h("span", { class: "changed-field" }, `${name === "url" ? "Address" : labelOf(name)}: `),
        from !== null && h("del", {}, spoken("from "), h("bdi", {}, inWords(name, from))),
        from !== null && " → ",
        h("bdi", {}, inWords(name, to)),
      ),
    ),
  );

/**
 * What putting an event back would change in a link as it is now.
 * @type {(link: Link, event: HistoryEvent) => Changes}
 */
export function stepsBack(link, { changes }) {
  /** @type {Record<string, unknown>} */
  const now = { ...link, password: link.hasPassword ? "(secret)" : null, deletedAt: link.state === "deleted" ? link.updatedAt : null };
  const steps = Object.entries(changes).map(([name, { from }]) => /** @type {const} */ ([name, { from: now[name], to: from }]));
  return Object.fromEntries(steps.filter(([name, { from, to }]) => JSON.stringify(from) !== JSON.stringify(to) && !(name === "password" && to) && !(name === "owner" && !to)));
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {string}
 */
function inWords(name, value) {
  if (value === null || value === "") return "none";
  if (name === "password") return "set";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (name === "appleAppSiteAssociation" || name === "assetLinks") return `${JSON.stringify(value).length} characters`;
  if (Array.isArray(value)) return value.length ? value.map((/** @type {unknown} */ item) => inWords(name, item)).join(", ") : "none";
  if (name === "rules") return ruleInWords(/** @type {Rule} */ (value));
  if (name === "split") return portionInWords(/** @type {Portion} */ (value));
  if (typeof value === "object") return Object.entries(value).flatMap(([part, it]) => (it ? [part === "logo" ? "a logo" : String(it)] : [])).join(", ");
  if (name === "audience") return AUDIENCES[/** @type {Audience} */ (value)];
  if (name === "owner" || name === "owners") return ownerName(String(value));
  return name.endsWith("At") ? dateAndTime(String(value)) : String(value);
}

/** @param {Rule} rule */
const ruleInWords = ({ when, longUrl }) => `${describe(when)}: ${longUrl}`;

/** @param {Portion} portion */
const portionInWords = ({ longUrl, weight }) => `${longUrl} (${weight})`;
