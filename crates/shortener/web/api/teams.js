// The API's operations on teams and people.

/** @import { Member } from "../types.js" */
import { account } from "../account.js";
import { knownTeams, learnTeams } from "../known.js";
import { call, LONG_PATIENCE_MS } from "./call.js";

/** Only an admin has more teams than the account names. A failure leaves what is known. */
export async function listTeams() {
  if (account.me.admin) await call("GET", "/v1/owners").then(({ data }) => learnTeams(data.items), () => {});
}

/** The owners that the account can act for, as far as is known. */
export const knownOwners = () => [...new Set([...account.me.teams, ...knownTeams()].map(({ owner }) => owner))];

/** @param {string} owner */
export const listMembers = async (owner) => (await call("GET", "/v1/owners/{owner}/members", { params: { owner } })).data.items;

/** @type {(owner: string, member: string, role: string) => Promise<Member>} */
export const setMember = async (owner, member, role) =>
  (await call("PUT", "/v1/owners/{owner}/members/{member}", { params: { owner, member }, body: { role } })).data;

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
export const listPeople = async (q) => (await call("GET", "/v1/people", { query: { q } })).data;

/** Those that would end with them. @param {string} id */
export const listKeysOf = async (id) => (await call("GET", "/v1/people/{id}/keys", { params: { id } })).data.items;

/** @type {(id: string, keptKeys: string[]) => Promise<unknown>} */
export const removePerson = (id, keptKeys) => call("DELETE", "/v1/people/{id}", { params: { id }, query: { keep: keptKeys.join(",") } });

/** @type {(id: string) => Promise<unknown>} */
export const restorePerson = (id) => call("POST", "/v1/people/{id}/restore", { params: { id } });

/** The server finishes a long erasure by itself. @type {(id: string) => Promise<unknown>} */
export const erasePerson = (id) => call("POST", "/v1/people/{id}/erase", { params: { id }, patience: LONG_PATIENCE_MS });
