// Numbers, times and addresses as people read them.

export const ZONE_NAME = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const TIME_ZONE = ZONE_NAME.replaceAll("_", " ");

/** @param {number} value */
export const number = (value) => value.toLocaleString();

/** Neither a little nor nearly all is rounded away. @param {number} share From 0 to 1. */
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`);

/**
 * @param {number} value
 * @param {string} noun
 */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {string} time */
export const date = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

/** @param {string} time */
export const dateAndTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {(day: string, parts?: Intl.DateTimeFormatOptions) => string} A date such as 2031-03-01, whatever the time zone. */
export const calendarDay = (day, parts = { dateStyle: "medium" }) => new Date(day).toLocaleDateString(undefined, { ...parts, timeZone: "UTC" });

/** @param {string} time As the value of a `datetime-local` field. */
export function wallClock(time) {
  const at = new Date(time);
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {string} url */
export const withoutScheme = (url) => url.replace(/^https?:\/\//i, "");

/** @param {{code: string, shortUrl: string}} link With its code unescaped. */
export const shortName = ({ code, shortUrl }) =>
  withoutScheme(shortUrl).split("/").slice(0, -code.split("/").length).concat(code).join("/");
