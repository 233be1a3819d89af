// The pieces in which a link is shown, wherever that is.

/** @import { Link, PublicLink } from "../types.js" */
import { h, spoken } from "../dom.js";
import { dateAndTime, shortName } from "../format.js";
import { icon } from "./icon.js";

const OUTWARD = { target: "_blank", rel: "noreferrer" };

/** @param {PublicLink} link */
export const shortUrl = (link) => h("a", { class: "short-url", href: link.shortUrl, ...OUTWARD }, shortName(link));

/** @param {PublicLink} link */
export const destination = ({ longUrl }) =>
  h("p", { class: "destination" },
    icon("leadsTo"),
    spoken("Leads to "),
    h("a", { href: longUrl, title: longUrl, ...OUTWARD }, longUrl),
  );

/** @param {PublicLink} link */
export const expiryNote = (link) =>
  link.expiresAt && h("span", {}, `${hasExpired(link) ? "Ended" : "Expires"} ${dateAndTime(link.expiresAt)}`);

/** @param {Link} link */
export function stateBadge(link) {
  if (link.blocked) return h("span", { class: "badge danger" }, "Disabled by an admin");
  if (link.disabled) return h("span", { class: "badge warning" }, "Disabled");
  return hasExpired(link) && h("span", { class: "badge warning" }, "Expired");
}

/**
 * By the clock, since the `state` of a remembered link may be old.
 * @param {PublicLink} link
 */
const hasExpired = ({ expiresAt }) => expiresAt !== null && Date.parse(expiresAt) <= Date.now();
