// The links that this browser made without a key, with the tokens that manage them.

/** @import { Link } from "./types.js" */
import { load, save } from "./storage.js";

/**
 * Newest first. Read afresh each time, since another tab may have added one.
 * @returns {Link[]}
 */
export function rememberedLinks() {
  const links = load("localStorage", "links");
  return Array.isArray(links) ? links.filter((link) => link?.manageToken) : [];
}

/** @param {string} code */
export const tokenFor = (code) => rememberedLinks().find((link) => link.code === code)?.manageToken;

/**
 * A new link ends any memory of an earlier one under the same alias.
 * @param {Link} link
 */
export function remember(link) {
  forget(link.code);
  if (link.manageToken) save("localStorage", "links", [link, ...rememberedLinks()]);
}

/** @param {Link} link As it is now. */
export function refresh(link) {
  if (!tokenFor(link.code)) return;
  const links = rememberedLinks().map((old) => (old.code === link.code ? { ...old, ...link } : old));
  save("localStorage", "links", links);
}

/** @param {string} code */
export function forget(code) {
  const links = rememberedLinks().filter((link) => link.code !== code);
  save("localStorage", "links", links.length ? links : null);
}
