// The API's operations, each sent with the key or the manage token that fits it.

/** @import { Key, Link, LinkPage, PublicLink, Stats } from "./types.js" */
import { account, signOut } from "./account.js";
import { isProblem, send } from "./http.js";
import { forget, refresh, remember, tokenFor } from "./remembered.js";

/** @param {object} fields */
export async function createLink(fields) {
  /** @type {Link} */
  const link = await call("POST", "urls", account.key, fields).then(json);
  remember(link);
  return link;
}

/**
 * @param {Record<string, string>} query
 * @returns {Promise<LinkPage>}
 */
export const listLinks = (query) => call("GET", `urls?${new URLSearchParams(query)}`, account.key).then(json);

/**
 * @param {string} code
 * @returns {Promise<Link | PublicLink>}
 */
export async function getLink(code) {
  try {
    /** @type {Link | PublicLink} */
    const link = await callOnLink("GET", code).then(json);
    if (isManaged(link)) refresh(link);
    else if (tokenFor(code)) {
      // The token is that of an earlier link under this alias.
      forget(code);
      return getLink(code);
    }
    return link;
  } catch (error) {
    // Asked with its token, a link is gone only once it is deleted.
    if (isProblem(error, "gone", "not-found")) forget(code);
    throw error;
  }
}

/**
 * @param {Link | PublicLink} link
 * @returns {link is Link}
 */
export const isManaged = (link) => "state" in link;

/**
 * @param {string} code
 * @param {object} changes
 */
export async function editLink(code, changes) {
  /** @type {Link} */
  const link = await callOnLink("PATCH", code, "", changes).then(json);
  refresh(link);
  return link;
}

/** @param {string} code */
export async function deleteLink(code) {
  await callOnLink("DELETE", code).catch((error) => {
    // A token is forbidden once its link is purged, which is as good as deleted.
    const isPurged = isProblem(error, "not-found") || (tokenFor(code) && isProblem(error, "forbidden"));
    if (!isPurged) throw error;
  });
  forget(code);
}

/**
 * @param {string} code
 * @param {number} days
 * @returns {Promise<Stats>}
 */
export const getStats = (code, days) => callOnLink("GET", code, `/stats?days=${days}`).then(json);

/**
 * @param {string} code
 * @param {"svg" | "png"} format
 */
export const getQrCode = async (code, format) => (await callOnLink("GET", code, `/qr?format=${format}`)).blob();

/** @returns {Promise<{items: Key[]}>} */
export const listKeys = () => call("GET", "keys", account.key).then(json);

/**
 * @param {object} fields
 * @returns {Promise<Key>}
 */
export const issueKey = (fields) => call("POST", "keys", account.key, fields).then(json);

/**
 * @param {string} id
 * @param {object} changes
 * @returns {Promise<Key>}
 */
export const editKey = (id, changes) => call("PATCH", `keys/${id}`, account.key, changes).then(json);

/** @param {string} id */
export const revokeKey = (id) => call("DELETE", `keys/${id}`, account.key);

/**
 * @param {string} method
 * @param {string} code
 * @param {string} [rest]
 * @param {object} [body]
 */
function callOnLink(method, code, rest = "", body) {
  const bearer = account.me.admin ? account.key : (tokenFor(code) ?? account.key);
  return call(method, `urls/${encodeURIComponent(code)}${rest}`, bearer, body);
}

/** @type {typeof send} */
async function call(method, path, bearer, body) {
  try {
    return await send(method, path, bearer, body);
  } catch (error) {
    if (bearer && bearer === account.key && isProblem(error, "invalid-key")) signOut({ wasRevoked: true });
    throw error;
  }
}

/** @param {Response} response */
const json = (response) => response.json();
