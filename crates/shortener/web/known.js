// What the server last said of links, keys, domains, teams and people. Every view draws from here, and keeps no copy.

/** @import { Actor, Domain, Key, KeyList, Link, PublicLink, Team } from "./types.js" */
import { allRefsOf } from "./refs.js";
import { notify } from "./views.js";

/** `null` is a link that has ended, or never was. @type {Map<string, Link | PublicLink | null>} */
const links = new Map();
/** @type {KeyList | undefined} */
let keys;
/** @type {Map<string, Key>} */
let keysById = new Map();
/** @type {Domain[] | undefined} */
let domains;
/** @type {Team[]} */
let teams = [];
/** Names by id. `null` is someone whom the server does not know. @type {Map<string, string | null>} */
const people = new Map();
/** The people and keys that have been seen to do something, by id. @type {Map<string, Actor>} */
const actors = new Map();

/** @param {string} ref */
export const knownLink = (ref) => links.get(ref);
export const knownKeys = () => keys;
export const knownDomains = () => domains;
export const knownTeams = () => teams;
export const knownPeople = () => /** @type {ReadonlyMap<string, string | null>} */ (people);
export const knownActors = () => /** @type {ReadonlyMap<string, Actor>} */ (actors);
/** @param {string} id */
export const knownKey = (id) => keysById.get(id);

/**
 * @param {Link | PublicLink | null | undefined} link
 * @returns {link is Link}
 */
export const isManaged = (link) => Boolean(link && "state" in link);

/** An alias may go to a new link. @type {(a: Link, b: Link) => boolean} */
export const isSameLink = (a, b) => a.createdAt === b.createdAt;

/** @param {(Link | PublicLink)[]} found */
export function learnLinks(found) {
  const news = found.filter((link) => {
    const old = allRefsOf(link).map((ref) => links.get(ref)).find(Boolean);
    if (isManaged(old) && isManaged(link)) {
      // A slow answer may be older than one that overtook it.
      if (Date.parse(link.updatedAt) < Date.parse(old.updatedAt)) return false;
      if (isSameLink(old, link)) link = { ...old, ...link };
    }
    for (const ref of allRefsOf(link)) links.set(ref, link);
    return JSON.stringify(old) !== JSON.stringify(link);
  });
  if (news.length) notify("links", ...news.flatMap(allRefsOf).map(topicOf));
}

/** @param {string} ref */
export function learnGone(ref) {
  links.set(ref, null);
  notify("links", topicOf(ref));
}

/** @param {KeyList} list */
export function learnKeys(list) {
  const isNews = JSON.stringify(keys) !== JSON.stringify(list);
  keys = list;
  keysById = new Map(list.items.map((key) => [key.id, key]));
  if (isNews) notify("keys");
}

/** @param {Domain[]} list */
export function learnDomains(list) {
  const isNews = JSON.stringify(domains) !== JSON.stringify(list);
  domains = list;
  if (isNews) notify("domains");
}

/** @param {Team[]} list */
export function learnTeams(list) {
  const isNews = JSON.stringify(teams) !== JSON.stringify(list);
  teams = list;
  if (isNews) notify("account");
}

/**
 * @param {[id: string, name: string | null][]} names
 * @param {Actor[]} [seen]
 */
export function learnPeople(names, seen = []) {
  const isNews = names.some(([id, name]) => people.get(id) !== name) || seen.some(({ id }) => id && !actors.has(id));
  for (const [id, name] of names) people.set(id, name);
  for (const actor of seen) if (actor.id && !actors.has(actor.id)) actors.set(actor.id, actor);
  if (isNews) notify("people");
}

/** For when someone else takes over the tab. */
export function forgetEverything() {
  links.clear();
  keys = domains = undefined;
  teams = [];
  for (const map of [keysById, people, actors]) map.clear();
}

/** @type {(ref: string) => `link ${string}`} */
export const topicOf = (ref) => `link ${ref}`;
