// What to call owners, roles, and whoever did something.

/** @import { Actor, Role } from "./types.js" */
import { account } from "./account.js";
import { knownPeople } from "./known.js";

/** @type {[Role, string][]} */
export const ROLES = [
  ["viewer", "Viewer: reads links and clicks"],
  ["creator", "Creator: only makes links"],
  ["editor", "Editor: reads, makes and changes links"],
  ["manager", "Manager: also members and keys"],
];

/** @type {Record<string, string>} */
const NAMELESS = { person: "an erased person", token: "its manage token", anonymous: "someone without a key", operator: "the operator", system: "Linklet" };

/** @param {string | null} owner */
export const isPersonal = (owner) => /^person:[0-9a-f]{20}$/.test(owner ?? "");

/** @param {string} id */
export const personName = (id) => knownPeople().get(id) ?? "Someone";

/** @param {string} owner */
export function ownerName(owner) {
  if (owner === `person:${account.me.person?.id}`) return "My own space";
  return isPersonal(owner) ? `${personName(owner.slice("person:".length))}’s own space` : owner;
}

/** The start of its id tells a key without a note from the next. @type {(key: {id: string | null, name?: string | null}) => string} */
export const keyName = ({ id, name }) => (name ? `the key “${name}”` : `a key without a note (${id?.slice(0, 4)})`);

/** @param {Actor} actor */
export const actorName = (actor) => (actor.type === "key" ? keyName(actor) : (actor.name ?? NAMELESS[actor.type] ?? actor.type));
