// What to call owners, roles, and whoever did something.

/** @import { Actor, Role } from "./types.js" */
import { account } from "./account.js";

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

/** @param {string} owner */
export const ownerName = (owner) => (owner === `person:${account.me.person?.id}` ? "My own space" : owner);

/** @param {Actor} actor */
export const actorName = ({ type, id, name }) => (type === "key" ? `the key ${name ? `“${name}”` : id}` : (name ?? NAMELESS[type] ?? type));

/** @param {string} word */
export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);
