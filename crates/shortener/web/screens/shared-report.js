// A report that someone has shared, for a reader who may have no account.

/** @import { Report } from "../types.js" */
import { readShared } from "../api/reports.js";
import { statistics } from "../components/statistics.js";
import { fill, h } from "../dom.js";
import { dateAndTime } from "../format.js";
import { refOf } from "../refs.js";
import { withFilters } from "../routes.js";

/** @param {import("../routes.js").Route} route */
export function screen({ item: secret }) {
  const [heading, note] = [h("h1", { class: "link-title" }, "Shared report"), h("p", { class: "hint" })];

  /** @type {(query: Record<string, string>) => Promise<Report>} */
  async function report(query) {
    const answer = await readShared(secret, query);
    if (answer instanceof Blob) throw new Error("The answer is no report.");
    const { code, tag, domain, expiresAt } = answer.about;
    fill(heading, code ? "Clicks of " : "Clicks of the tag ", h("bdi", {}, code ? refOf({ code, domain }) : tag));
    fill(note, `Shared until ${dateAndTime(expiresAt)}`);
    return answer.report;
  }

  const source = { report, file: async (/** @type {Record<string, string>} */ query) => /** @type {Blob} */ (await readShared(secret, query)) };
  const { element, ready } = statistics((period) => withFilters(`#/shared/${encodeURIComponent(secret)}`, period), () => ({}), { shared: source });
  return { title: "Shared report", content: h("div", {}, h("div", { class: "heading" }, heading, note), element), ready };
}
