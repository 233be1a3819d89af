// The API's operations on domains. Each puts its answer into what is known.

/** @import { Domain } from "../types.js" */
import { account, identify } from "../account.js";
import { knownDomains, learnDomains } from "../known.js";
import { call, callToDelete } from "./call.js";

/** Rises with each change, so that a list which was read before it is not taken for news. */
let changes = 0;

/** @param {Domain} domain */
export const isDefault = ({ host }) => host === new URL(account.me.publicUrl).hostname;

/** @returns {Promise<void>} */
export async function listDomains() {
  const before = changes;
  const { data } = await call("GET", "/v1/domains");
  return before === changes ? learnDomains([data.default, ...data.items]) : listDomains();
}

/** @type {(fields: object) => Promise<Domain>} */
export const addDomain = async (fields) => saved((await call("POST", "/v1/domains", { body: fields })).data);

/** @type {(host: string, fields: object) => Promise<Domain>} */
export const editDomain = async (host, fields) => saved((await call("PATCH", "/v1/domains/{host}", { params: { host }, body: fields })).data);

/** @param {string} host */
export async function removeDomain(host) {
  await callToDelete("/v1/domains/{host}", { host });
  replace(host, []);
}

/** @param {Domain} domain */
function saved(domain) {
  replace(domain.host, [domain]);
  return domain;
}

/**
 * @param {string} host
 * @param {Domain[]} by
 */
function replace(host, by) {
  changes++;
  const others = (knownDomains() ?? []).filter((domain) => domain.host !== host);
  learnDomains([...others, ...by].sort((a, b) => Number(isDefault(b)) - Number(isDefault(a)) || a.host.localeCompare(b.host)));
  // The account says where links can be made.
  identify().catch(() => {});
}
