// Picks the period of statistics.

/** @import { Period } from "../periods.js" */
import { h } from "../dom.js";
import { isDate, queryFor } from "../periods.js";
import { button } from "./button.js";
import { field, input, zoneSelect } from "./field.js";
import { toggle } from "./menu.js";

const PRESETS = ["1", "7", "30", "90", "365"];

/**
 * @param {Period} first
 * @param {(period: Period) => void} onChange
 */
export function periodPicker(first, onChange) {
  const [from, to] = [field("From", input("from", { type: "date" })), field("To", input("to", { type: "date" }))];
  const zone = field("Time zone", zoneSelect("tz", first.tz));
  let chosen = first;
  const presets = PRESETS.map((days) => button(days === "1" ? "Today" : `${days} days`, { class: "", onclick: () => choose(days) }));

  /** @param {Period} period */
  function show(period) {
    chosen = period;
    presets.forEach((preset, place) => preset.setAttribute("aria-pressed", String(PRESETS[place] === period.days)));
    if (period.days) ({ from: from.control.value, to: to.control.value } = queryFor(period));
  }

  /** @param {string} days */
  function choose(days) {
    from.setError("");
    change({ ...chosen, days, from: "", to: "" });
  }

  /** @param {Period} period */
  function change(period) {
    show(period);
    onChange(period);
  }

  function chooseDates() {
    const period = { ...chosen, days: "", from: from.control.value, to: to.control.value };
    if (![period.from, period.to].every(isDate)) return;
    from.setError(period.from > period.to ? "This is after the last day." : "");
    if (period.from <= period.to) change(period);
  }

  for (const { control } of [from, to]) control.addEventListener("change", chooseDates);
  zone.control.addEventListener("change", () => change({ ...chosen, tz: zone.control.value }));
  [from.control.value, to.control.value] = [first.from, first.to];
  show(first);
  const dates = toggle("", "calendar", "on-phones");
  dates.ariaLabel = "Dates and time zone";
  return h("div", { class: "period" },
    h("div", { class: "segments", role: "group", "aria-label": "Period" }, ...presets),
    dates,
    h("div", { class: "dates" }, from.element, to.element, zone.element),
  );
}
