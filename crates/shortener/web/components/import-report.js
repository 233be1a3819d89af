// What an import would do or has done, for someone who has only seen the page.

/** @import { ImportReport } from "../types.js" */
import { h } from "../dom.js";
import { number, withoutScheme } from "../format.js";
import { decoded } from "../routes.js";
import { asSentence, capital, inPlainWords } from "../wording.js";

/** The totals have their tiles, and the columns their choices. */
const SHOWN_ELSEWHERE = /^\d+ new\b|^Reading "/;

/**
 * @param {ImportReport} report
 * @param {boolean} isDone
 */
export function importReport({ created, updated, unchanged, refused, notes, refusals, sample }, isDone) {
  /** @type {(label: string, value: number) => HTMLElement} */
  const tile = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, number(value)));
  const remarks = notes.filter((note) => !SHOWN_ELSEWHERE.test(note)).map((note) => h("li", {}, asSentence(inPlainWords(note))));
  const problems = refusals.map((line) => /^(.*?): (.*)$/s.exec(line)?.slice(1) ?? ["", line]).map(([place = "", why = ""]) => [capital(place), asSentence(inPlainWords(why))]);
  const links = sample.map((link) => [decoded(withoutScheme(link.shortUrl)), `${link.longUrl}${link.disabled ? " (disabled)" : ""}`]);
  const leftOut = isDone ? "Left out" : "Will be left out";
  return [
    h("dl", { class: "card totals" }, tile("New", created), tile("Updated", updated), tile("Here already", unchanged), tile(leftOut, refused)),
    ...(remarks.length ? [h("h3", {}, "Good to know"), h("ul", {}, ...remarks)] : []),
    ...table(refused > refusals.length ? `${leftOut}, the first of them` : leftOut, ["Where in the file", "Why"], problems),
    ...table(created + updated > links.length ? "The first links" : "The links", ["Short link", "Destination"], links),
  ];
}

/** @type {(title: string, columns: string[], rows: string[][]) => HTMLElement[]} */
function table(title, columns, rows) {
  /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
  const row = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
  const whole = h("table", {}, h("thead", {}, row("th", columns)), h("tbody", {}, ...rows.map((cells) => row("td", cells))));
  return rows.length ? [h("h3", {}, title), h("div", { class: "scrolled", role: "group", tabindex: 0, "aria-label": title }, whole)] : [];
}
