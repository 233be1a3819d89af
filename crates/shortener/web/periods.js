// The period of statistics: the last so many days, or two dates. Both are in one time zone, by default the viewer's.

import { calendarDay, ZONE_NAME } from "./format.js";

/** @typedef {{days: string, from: string, to: string, tz: string}} Period As in the address. Either `days` is empty, or the dates are. */

const DAY_MS = 86_400_000;

/** @type {(query: URLSearchParams) => Period} */
export function periodIn(query) {
  const [from = "", to = ""] = ["from", "to"].map((name) => query.get(name) ?? "");
  const tz = [query.get("tz")].find(isZone) ?? ZONE_NAME;
  if ([from, to].every(isDate)) return { days: "", from, to, tz };
  return { days: /^[1-9]\d{0,3}$/.exec(query.get("days") ?? "")?.[0] ?? "30", from: "", to: "", tz };
}

/** @type {(tz: string) => string} */
const todayIn = (tz) => new Date().toLocaleDateString("sv", { timeZone: tz });

/** @param {string | null} name */
function isZone(name) {
  try {
    return Boolean(name && todayIn(name));
  } catch {
    return false;
  }
}

/** @param {string} text */
export const isDate = (text) => /^(19|2\d)\d\d-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));

/** @type {(date: string, days: number) => string} */
const plus = (date, days) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

/** @type {(dates: {from: string, to: string}) => number} */
export const lengthOf = ({ from, to }) => (Date.parse(to) - Date.parse(from)) / DAY_MS + 1;

/** As the API takes it, with as fine an interval as a chart can show. @param {Period} period */
export function queryFor({ days, from, to, tz }) {
  const today = todayIn(tz);
  const dates = days ? { from: plus(today, 1 - Number(days)), to: today } : { from, to };
  const length = lengthOf(dates);
  return { ...dates, tz, interval: length <= 2 ? "hour" : length <= 120 ? "day" : length <= 730 ? "week" : "month" };
}

/** As many days, just before. @param {ReturnType<typeof queryFor>} query */
export const before = (query) => ({ ...query, from: plus(query.from, -lengthOf(query)), to: plus(query.from, -1), interval: "month" });

/** @param {{from: string, to: string}} dates */
export const inWords = ({ from, to }) => (from === to ? calendarDay(from) : `${calendarDay(from)} – ${calendarDay(to)}`);
