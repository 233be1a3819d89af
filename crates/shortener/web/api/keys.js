// The API's operations on keys. Each puts its answer into what is known.

/** @import { Key, KeyList } from "../types.js" */
import { knownKeys, learnKeys } from "../known.js";
import { call, callOnce, callToDelete } from "./call.js";

/** Rises with each change, so that a list which was read before it is not taken for news. */
let changes = 0;

/** @returns {Promise<KeyList>} */
export async function listKeys() {
  const before = changes;
  const { data } = await call("GET", "/v1/keys");
  if (before !== changes) return listKeys();
  learnKeys(data);
  return data;
}

/** @param {Record<string, unknown>} fields */
export async function issueKey(fields) {
  const { key: secret = "", ...key } = await callOnce("POST", "/v1/keys", { body: fields });
  change((keys) => [...keys.filter(({ id }) => id !== key.id), key]);
  return { key, secret };
}

/**
 * @param {string} id
 * @param {Record<string, unknown>} fields
 */
export async function editKey(id, fields) {
  const edited = await callOnce("PATCH", "/v1/keys/{id}", { params: { id }, body: fields });
  change((keys) => keys.map((key) => (key.id === id ? edited : key)));
}

/** @param {string} id */
export async function revokeKey(id) {
  await callToDelete("/v1/keys/{id}", { id });
  change((keys) => keys.filter((key) => key.id !== id));
}

/** @param {(keys: Key[]) => Key[]} apply */
function change(apply) {
  changes++;
  const list = knownKeys();
  if (list) learnKeys({ ...list, items: apply(list.items) });
}
