// How each column of a file is read, as choices that the next preview follows.

/** @import { ImportReport } from "../types.js" */
import { fill, h } from "../dom.js";
import { labelOf } from "../wording.js";
import { field, select } from "./field.js";

const IGNORE = "-";
export function columnChoices() {
  const element = h("div");
  /** Only what the user has chosen, by the column's name. @type {Map<string, string>} */
  const chosen = new Map();
  let drawsNames = false;

  /** @param {ImportReport} report */
  function show({ columns, fields, stop }) {
    const choice = (/** @type {ImportReport["columns"][number]} */ column) => {
      const now = chosen.get(column.name) === IGNORE ? IGNORE : (column.field ?? "");
      const offered = [...new Set([...(column.field ? [column.field] : []), ...fields])];
      /** @type {[string, string][]} */
      const choices = [[IGNORE, "Ignore"], ...offered.map((name) => /** @type {[string, string]} */ ([name, labelOf(name)]))];
      const control = select("", now ? choices : [["", "Not read"], ...choices], now);
      control.addEventListener("input", () => {
        for (const [name, other] of chosen) if (other === control.value && other !== IGNORE) chosen.delete(name);
        if (control.value === IGNORE || fields.includes(control.value)) chosen.set(column.name, control.value);
        else chosen.delete(column.name);
        if (control.value === "code") drawsNames = false;
      });
      return field(column.name, control).element;
    };
    const open = Boolean(stop && stop.about !== "losses") || Boolean(element.querySelector("details")?.open);
    fill(element, columns.length > 0 &&
      h("details", { class: "options", open }, h("summary", {}, "Columns"), h("div", { class: "field-grid" }, ...columns.map(choice))));
  }

  function query() {
    // A column is found without its punctuation.
    const all = [...chosen].map(([name, choice]) => ({ name: name.replaceAll(",", ""), choice }));
    const pairs = all.filter(({ choice }) => choice !== IGNORE).map(({ name, choice }) => `${choice}=${name}`);
    return {
      column: [...pairs, ...(drawsNames ? ["code="] : [])].join(","),
      ignoreColumn: all.filter(({ choice }) => choice === IGNORE).map(({ name }) => name).join(","),
    };
  }

  function reset() {
    chosen.clear();
    drawsNames = false;
    fill(element);
  }

  return { element, show, query, reset, drawNames: () => void (drawsNames = true) };
}
