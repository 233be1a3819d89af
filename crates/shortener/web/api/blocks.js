// The API's operations on blocks.

/** @import { Block } from "../types.js" */
import { call, callToDelete, LONG_PATIENCE_MS } from "./call.js";

export const listBlocks = async () => (await call("GET", "/v1/blocks")).data.items;

/** @type {(host: string, reason: string) => Promise<Block>} */
export const blockHost = async (host, reason) => (await call("POST", "/v1/blocks", { body: { host, reason } })).data;

/** @param {string} host */
export const unblockHost = (host) => callToDelete("/v1/blocks/{host}", { host });

/**
 * @param {string} owner
 * @returns {Promise<number>} How many links it blocked.
 */
export async function blockOwner(owner) {
  const { data } = await call("POST", "/v1/owners/{owner}/block", { params: { owner }, patience: LONG_PATIENCE_MS });
  return data.blocked + (data.done ? 0 : await blockOwner(owner));
}
