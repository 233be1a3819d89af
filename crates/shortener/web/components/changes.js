// The fields of something, before and after a change.

/** @import { Audience, Changes, Portion, Rule } from "../types.js" */
import { h, spoken } from "../dom.js";
import { dateAndTime } from "../format.js";
import { capital, ownerName } from "../names.js";
import { AUDIENCES } from "./audience-field.js";
import { describe } from "./conditions.js";

/** Any other field is called by the words of its name. @type {Record<string, string>} */
const LABELS = { code: "Name", qrStyle: "QR codes", appleAppSiteAssociation: "File for iOS", assetLinks: "File for Android", longUrl: "Destination", expiresAt: "Expiry", startsAt: "Start", maxVisits: "Visit limit", deletedAt: "Deleted", removedAt: "Removed", confirm: "Asks first" };

/** @param {Changes} changes */
export const changeList = (changes) =>
  h("ul", { class: "changes" },
    ...Object.entries(changes).map(([name, { from, to }]) =>
      h("li", {},
        h("span", { class: "changed-field" }, `${LABELS[name] ?? capital(name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`))}: `),
        from !== null && h("del", {}, spoken("from "), h("bdi", {}, inWords(name, from))),
        from !== null && " → ",
        h("bdi", {}, inWords(name, to)),
      ),
    ),
  );

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {string}
 */
function inWords(name, value) {
  if (value === null || value === "") return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (name === "appleAppSiteAssociation" || name === "assetLinks") return `${JSON.stringify(value).length} characters`;
  if (Array.isArray(value)) return value.length ? value.map((/** @type {unknown} */ item) => inWords(name, item)).join(", ") : "none";
  if (name === "rules") return ruleInWords(/** @type {Rule} */ (value));
  if (name === "split") return portionInWords(/** @type {Portion} */ (value));
  if (typeof value === "object") return Object.entries(value).flatMap(([part, it]) => (it ? [part === "logo" ? "a logo" : String(it)] : [])).join(", ");
  if (name === "audience") return AUDIENCES[/** @type {Audience} */ (value)];
  if (name === "owner") return ownerName(String(value));
  return name.endsWith("At") ? dateAndTime(String(value)) : String(value);
}

/** @param {Rule} rule */
const ruleInWords = ({ when, longUrl }) => `${describe(when)}: ${longUrl}`;

/** @param {Portion} portion */
const portionInWords = ({ longUrl, weight }) => `${longUrl} (${weight})`;
