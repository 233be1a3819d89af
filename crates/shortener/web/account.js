// Who is signed in, and with which key.

/** @import { Me } from "./types.js" */
import { isProblem, Problem, ROOT, send } from "./http.js";
import { load, save } from "./storage.js";

const stored = load("sessionStorage", "key") ?? load("localStorage", "key");

export const account = {
  key: typeof stored === "string" ? stored : null,
  /** @type {Me} */
  me: { owner: null, admin: false, mayCreate: false, publicUrl: ROOT.href },
  /** False while `me` has yet to be asked for. */
  isKnown: false,
  /** The key stopped working, which the sign-in screen explains. */
  wasRevoked: false,
};

/** Fires `signout`. */
export const accountEvents = new EventTarget();

export async function identify() {
  try {
    account.me = await whoIs(account.key);
  } catch (error) {
    if (!account.key || !isProblem(error, "invalid-key")) throw error;
    keep(null, false);
    account.wasRevoked = true;
    account.me = await whoIs(null);
  }
  account.isKnown = true;
}

/**
 * @param {string} key
 * @param {boolean} lasting Whether it outlives this tab.
 */
export async function signIn(key, lasting) {
  const refusal = new Problem("invalid-input", "That key is unknown or was revoked.", "key");
  // A header cannot carry other characters, so `fetch` would throw.
  if (!/^[ -~]+$/.test(key)) throw refusal;
  const me = await whoIs(key).catch((error) => {
    throw isProblem(error, "invalid-key", "forbidden") ? refusal : error;
  });
  if (me.owner === null) throw refusal;
  keep(key, lasting);
  Object.assign(account, { me, isKnown: true, wasRevoked: false });
}

export function signOut({ wasRevoked = false } = {}) {
  keep(null, false);
  Object.assign(account, { me: { ...account.me, owner: null, admin: false }, isKnown: false, wasRevoked });
  accountEvents.dispatchEvent(new Event("signout"));
}

/**
 * @param {string | null} key
 * @returns {Promise<Me>}
 */
async function whoIs(key) {
  return (await send("GET", "me", key)).json();
}

/**
 * @param {string | null} key
 * @param {boolean} lasting
 */
function keep(key, lasting) {
  account.key = key;
  save("localStorage", "key", lasting ? key : null);
  save("sessionStorage", "key", lasting ? null : key);
}
