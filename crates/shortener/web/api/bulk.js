// Changing many links, and undoing that. Each goes on for as long as the server has work left, and adds up its answers.

/** @import { BulkResult } from "../types.js" */
import { call, LONG_PATIENCE_MS } from "./call.js";

/** With the `startedAt` of the preview that the user has seen, it keeps to that. @typedef {(dryRun: boolean, unchangedSince?: string) => Promise<BulkResult>} BulkRun */

/** @type {(request: object) => BulkRun} */
export const editLinks = (request) => (dryRun, unchangedSince) => inParts("/v1/bulk/edit", { ...request, dryRun, unchangedSince });

/** A link that was changed again is left as it is anyway. @type {(editId: string) => BulkRun} */
export const undoEdit = (editId) => (dryRun) => inParts("/v1/bulk/undo", { undo: editId, dryRun });

/**
 * @param {"/v1/bulk/edit" | "/v1/bulk/undo"} path
 * @param {{dryRun: boolean} & Record<string, unknown>} body
 * @returns {Promise<BulkResult>}
 */
async function inParts(path, body) {
  /** @param {object} more */
  const next = async (more) => (await call("POST", path, { body: { ...body, ...more }, isWrite: !body.dryRun, patience: LONG_PATIENCE_MS })).data;
  const total = await next({});
  while (total.nextCursor !== null) {
    const part = await next({ cursor: total.nextCursor, editId: total.editId });
    for (const name of /** @type {const} */ (["matched", "changed", "failed"])) total[name] += part[name];
    total.examples.push(...part.examples);
    total.failures.push(...part.failures);
    total.nextCursor = part.nextCursor;
  }
  return total;
}
