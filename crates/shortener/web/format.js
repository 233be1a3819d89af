// Numbers, times, addresses and errors as people read them.

import { Problem } from "./http.js";

export const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone.replaceAll("_", " ");

/** The API's own words for these are meant for programmers. @type {Record<string, string>} */
const PLAIN_WORDS = {
  "not-found": "There is no such link. Check its spelling, capitals included.",
  "key-required": "You need a key for that. Sign in first.",
  "invalid-key": "Your key is unknown or was revoked.",
  unavailable: "Linklet is busy or cannot reach its store. Try again in a moment.",
};

/** @param {number} value */
export const number = (value) => value.toLocaleString();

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

/** @param {string} day A day of the statistics, which is the same in every time zone. */
export const utcDay = (day) =>
  new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {string} time As the value of a `datetime-local` field. */
export function wallClock(time) {
  const at = new Date(time);
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {string} url */
export const withoutScheme = (url) => url.replace(/^https?:\/\//i, "");

/** @param {{code: string, shortUrl: string}} link With its code unescaped. */
export const shortName = ({ code, shortUrl }) => withoutScheme(shortUrl).replace(/[^/]*$/, "") + code;

/**
 * @param {unknown} error
 * @param {string} [subject] What to call the field that the API names at the start of its detail.
 */
export function explain(error, subject) {
  if (!(error instanceof Problem)) return "Something went wrong. Try again.";
  const { kind, field, message } = error;
  const isNamed = subject && field && message.startsWith(field);
  return (PLAIN_WORDS[kind] ?? (isNamed ? subject + message.slice(field.length) : message))
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, dateAndTime)
    .replace(/ \(LINKLET_\w+\)/, "")
    .replace(/LINKLET_\w+/, "the operator");
}
