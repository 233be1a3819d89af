// The API's operations on teams and people.

/** @import { Member } from "../types.js" */
import { account, hasRole } from "../account.js";
import { knownPeople, knownTeams, learnPeople, learnTeams } from "../known.js";
import { call, LONG_PATIENCE_MS } from "./call.js";

/** Only an admin has more teams than the account names. A failure leaves what is known. */
export async function listTeams() {
  if (account.me.admin) await call("GET", "/v1/owners").then(({ data }) => learnTeams(data.items), () => {});
}

/** The owners that the account can act for, as far as is known. */
export const knownOwners = () => [...new Set([...account.me.teams, ...knownTeams()].map(({ owner }) => owner))];

/** @param {string | null} from */
export const receivers = (from) => knownOwners().filter((owner) => owner !== from && hasRole("manager", owner));

/** @param {string | null} from */
export const mayHandOver = (from) => account.me.admin || (hasRole("manager", from) && receivers(from).length > 0);

/** Whom the account may choose from: teams and people. A failure leaves what is known. */
export function listOwnersAndPeople() {
  const { admin, signInUrl, owner } = account.me;
  listTeams();
  if (signInUrl && owner && hasRole("manager")) (admin ? listPeople("") : listMembers(owner)).catch(() => {});
}

/** For an admin, people's own spaces too. */
export function ownersToChoose() {
  const people = account.me.admin ? [...knownPeople()].filter(([, name]) => name).map(([id]) => `person:${id}`) : [];
  return [...new Set([...knownOwners(), ...people])];
}

/** @param {string} owner */
export async function listMembers(owner) {
  const { items } = (await call("GET", "/v1/owners/{owner}/members", { params: { owner } })).data;
  learnPeople(items.filter(({ id }) => !id.startsWith("group:")).map(({ id, name }) => [id, name]));
  return items;
}

/** @type {(owner: string, member: string, body: {role: string, keepRole?: boolean}) => Promise<Member>} */
export const setMember = async (owner, member, body) =>
  (await call("PUT", "/v1/owners/{owner}/members/{member}", { params: { owner, member }, body })).data;

/** @type {(owner: string, member: string) => Promise<unknown>} */
export const removeMember = (owner, member) => call("DELETE", "/v1/owners/{owner}/members/{member}", { params: { owner, member } });

/**
 * @param {string} from
 * @param {string} to
 * @returns {Promise<number>} How many links moved.
 */
export async function transferLinks(from, to) {
  const { data } = await call("POST", "/v1/owners/{owner}/transfer", { params: { owner: from }, body: { to }, patience: LONG_PATIENCE_MS });
  return data.moved + (data.done ? 0 : await transferLinks(from, to));
}

/** @param {string} q */
export async function listPeople(q) {
  const { data } = await call("GET", "/v1/people", { query: { q } });
  learnPeople(data.items.map(({ id, name }) => [id, name]));
  return data;
}

/** Those that would end with them. @param {string} id */
export const listKeysOf = async (id) => (await call("GET", "/v1/people/{id}/keys", { params: { id } })).data.items;

/** @type {(id: string, keptKeys: string[]) => Promise<unknown>} */
export const removePerson = (id, keptKeys) => call("DELETE", "/v1/people/{id}", { params: { id }, query: { keep: keptKeys.join(",") } });

/** @type {(id: string) => Promise<unknown>} */
export const restorePerson = (id) => call("POST", "/v1/people/{id}/restore", { params: { id } });

/** The server finishes a long erasure by itself. @type {(id: string) => Promise<unknown>} */
export const erasePerson = (id) => call("POST", "/v1/people/{id}/erase", { params: { id }, patience: LONG_PATIENCE_MS });
