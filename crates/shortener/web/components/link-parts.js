// The pieces in which a link is shown, wherever that is.

/** @import { Link, PublicLink } from "../types.js" */
import { h, spoken } from "../dom.js";
import { count, dateAndTime, number, percent, shortName } from "../format.js";
import { ownerName } from "../names.js";
import { describe } from "./conditions.js";
import { icon } from "./icon.js";

/** @type {Record<string, string>} */
export const FOR_WHOM = { signedIn: "Needs a sign-in", owner: "For its team only" };

const OUTWARD = { target: "_blank", rel: "noreferrer" };

/** @param {PublicLink} link */
export const shortUrl = (link) => h("a", { class: "short-url", href: link.shortUrl, ...OUTWARD }, shortName(link));

/** With a split, its shares stand in place of the link's own URL. @param {{longUrl: string, split?: {longUrl: string, weight: number}[]}} link */
export function destination({ longUrl, split = [] }) {
  const shares = split.filter(({ weight }) => weight > 0);
  const total = shares.reduce((sum, { weight }) => sum + weight, 0);
  /** @type {(url: string, share?: string | false) => HTMLElement} */
  const line = (url, share) =>
    h("p", { class: "destination" }, icon("leadsTo"), spoken("Leads to "), h("a", { href: url, title: url, ...OUTWARD }, url), share && h("span", { class: "share" }, share));
  return shares.length ? h("div", {}, ...shares.map((it) => line(it.longUrl, shares.length > 1 && percent(it.weight / total)))) : line(longUrl);
}

/** @param {PublicLink} link */
export const expiryNote = (link) =>
  link.expiresAt && h("span", {}, `${hasExpired(link) ? "Ended" : "Expires"} ${dateAndTime(link.expiresAt)}`);

/** @param {Link} link */
export function stateBadges(link) {
  const state = link.state === "deleted" ? "Deleted" : link.disabled ? !link.blocked && "Disabled" : ending(link);
  return [
    state && h("span", { class: "badge warning" }, state),
    link.blocked && h("span", { class: "badge danger" }, "Blocked by an admin"),
    link.blockedHost && h("span", { class: "badge danger clipped" }, `${link.blockedHost} is blocked`),
  ];
}

/** @param {Link} link */
const ending = (link) => (hasExpired(link) ? "Expired" : isToCome(link) ? "Not started" : link.visitsLeft === 0 && "Used up");

/** @param {Link} link */
const isToCome = ({ startsAt }) => Date.parse(startsAt ?? "") > Date.now();

/**
 * What keeps some visitors from the destination. A link that an older page remembered lacks these fields.
 * @param {Link} link
 */
export function policyNotes(link) {
  const { startsAt, maxVisits, visitsLeft, rules = [], split = [] } = link;
  const notes = [
    FOR_WHOM[link.effectiveAudience],
    startsAt && isToCome(link) && `Starts ${dateAndTime(startsAt)}`,
    maxVisits && (visitsLeft === null ? `Limit of ${count(maxVisits, "visit")}` : `${number(visitsLeft)} of ${count(maxVisits, "visit")} left`),
    link.hasPassword ? "Has a password" : link.confirm && "Asks first",
    rules.length && count(rules.length, "rule"),
    split.length && "Split",
    link.forwardPath && "Forwards paths",
    link.card && "Has a card",
  ];
  return notes.map((note) => typeof note === "string" && h("span", {}, note));
}

/** Its other destinations, each with who goes there. @param {Link} link */
export function routes({ rules = [], fallbackUrl }) {
  const all = [
    ...rules.map(({ when, longUrl }, place) => `Rule ${place + 1}: ${describe(when)} → ${longUrl}`),
    ...(fallbackUrl ? [`Fallback → ${fallbackUrl}`] : []),
  ];
  return all.length > 0 && h("ul", { class: "routes" }, ...all.map((text) => h("li", {}, text)));
}

/** @param {Link} link */
export const ownerNote = ({ owner }) => h("span", { class: "clipped" }, owner ? `In ${ownerName(owner)}` : "Anonymous");

/**
 * By the clock, since `state` is as old as the last answer.
 * @param {PublicLink} link
 */
const hasExpired = ({ expiresAt }) => expiresAt !== null && Date.parse(expiresAt) <= Date.now();
