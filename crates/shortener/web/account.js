// Who is signed in: with a key, or through the provider. Every tab that holds the same one follows.

/** @import { Me, Role } from "./types.js" */
import { isProblem, Problem, ROOT, send, sendTo } from "./http.js";
import { load, loadList, save } from "./storage.js";
import { onOtherTab, tellOtherTabs } from "./tabs.js";
import { notify } from "./views.js";

const AREAS = /** @type {const} */ (["sessionStorage", "localStorage"]);
const SIGN_OUTS_KEPT = 20;

export const account = {
  key: storedKey(),
  /** @type {Me} */
  me: { owner: null, admin: false, mayCreate: false, mayUseDefaultDomain: true, publicUrl: ROOT.href, domains: [], domainAudiences: {}, key: null, person: null, teams: [], signInUrl: null },
  /** False while `me` has yet to be asked for. */
  isKnown: false,
  /** The key or the session no longer works. It is kept until its holder chooses what to do. */
  isRevoked: false,
  /** Rises with each sign-out and switch of team. An answer to an earlier turn is not for whoever is here now. */
  turn: 0,
};

/** Fires `signin`, `signout`, `switch`, and `revoked`, whose detail says whether a change was refused. */
export const accountEvents = new EventTarget();

onOtherTab("signout", (id) => id === callerId() && leave());
addEventListener("storage", followOtherTabs);

/** The id of the key or the person. */
export const callerId = () => account.me.key?.id ?? account.me.person?.id;

/**
 * Whether the server would allow what `role` may do. It only decides what the page offers.
 * @param {Role} role
 * @param {string | null} [owner]
 */
export function hasRole(role, owner = account.me.owner) {
  const held = account.me.teams.find((team) => team.owner === owner)?.roles ?? [];
  return account.me.admin || held.some((it) => it === role || it === "manager" || (it === "editor" && role !== "manager"));
}

export async function identify() {
  const { key, turn } = account;
  try {
    const me = await whoIs(key);
    if (key !== account.key || turn !== account.turn) return;
    if (me.key && hasSignedOut(me.key.id)) return leave();
    // Someone has signed in through the provider in another tab.
    if (account.isKnown && me.person?.id !== account.me.person?.id) return enter(key, me);
    const isNews = JSON.stringify(me) !== JSON.stringify(account.me);
    if (!account.isKnown && me.person) noteSignIn();
    Object.assign(account, { me, isKnown: true });
    if (isNews) notify("account");
  } catch (error) {
    if (!isProblem(error, "invalid-key", "session-ended")) throw error;
    noteRevoked(key, false);
  }
}

/** In this tab alone, and in those that are opened later. @param {string} owner */
export async function actFor(owner) {
  const me = await ask(null, owner);
  for (const area of AREAS) save(area, "team", owner);
  Object.assign(account, { me, turn: account.turn + 1 });
}

/** @param {string} owner */
export async function switchTeam(owner) {
  await actFor(owner);
  accountEvents.dispatchEvent(new Event("switch"));
}

/** @param {string} owner */
export const mayActFor = (owner) => isIn(account.me, owner);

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
  dropKey();
  save(lasting ? "localStorage" : "sessionStorage", "key", key);
  enter(key, me);
}

/** A session is ended on the server first, so that the page never only seems to be signed out. */
export async function signOut() {
  const id = callerId();
  if (account.me.person) await endSession();
  tellOtherTabs("signout", id);
  // For tabs that are on another site just now, and hear nothing.
  save("localStorage", "signOuts", [...loadList("localStorage", "signOuts"), { id, at: Date.now() }].slice(-SIGN_OUTS_KEPT));
  leave();
}

/**
 * @param {string | null} key The one that the server refused. Without one, it refused the session.
 * @param {boolean} wasWrite
 */
export function noteRevoked(key, wasWrite) {
  if (key !== account.key || !(key || account.me.person)) return;
  account.isRevoked = true;
  accountEvents.dispatchEvent(new CustomEvent("revoked", { detail: wasWrite }));
}

/** Takes up a sign-in or a sign-out of another tab, perhaps from while this one was asleep. */
export async function followOtherTabs() {
  if (account.isKnown && hasSignedOut(callerId())) return leave();
  const key = storedKey();
  if (key === account.key) {
    const me = !key && account.isRevoked && (await whoIs(null).catch(() => null));
    if (me && me.person && account.isRevoked) enter(null, me);
    return;
  }
  // The holder of a revoked key keeps what was typed, while signing in again in another tab.
  if (account.key && !account.isRevoked) leave();
  const me = key && (await whoIs(key).catch(() => null));
  if (me && key === storedKey() && key !== account.key) enter(key, me);
}

/**
 * @param {string | null} key
 * @param {Me} me
 */
function enter(key, me) {
  noteSignIn();
  Object.assign(account, { key, me, isKnown: true, isRevoked: false });
  accountEvents.dispatchEvent(new Event("signin"));
}

function leave() {
  dropKey();
  const me = { ...account.me, owner: null, admin: false, key: null, person: null, teams: [] };
  Object.assign(account, { key: null, me, isKnown: false, isRevoked: false, turn: account.turn + 1 });
  accountEvents.dispatchEvent(new Event("signout"));
}

const noteSignIn = () => save("sessionStorage", "signedInAt", Date.now());

/** In any tab, since this one signed in. A key that stays signed in is gone from all tabs at once. @param {string} [id] */
function hasSignedOut(id) {
  const signOuts = /** @type {({id: string, at: number} | null)[]} */ (loadList("localStorage", "signOuts"));
  const isLasting = account.key !== null && account.key === load("localStorage", "key");
  return !isLasting && signOuts.some((it) => it && it.id === id && it.at > Number(load("sessionStorage", "signedInAt")));
}

function dropKey() {
  save("sessionStorage", "key", null);
  if (load("localStorage", "key") === account.key) save("localStorage", "key", null);
}

function storedKey() {
  const key = load("sessionStorage", "key") ?? load("localStorage", "key");
  return typeof key === "string" ? key : null;
}

/** A person acts for the team that they last chose, for as long as they are in it. @param {string | null} bearer */
async function whoIs(bearer) {
  if (account.me.person && !bearer) {
    const me = await ask(null, account.me.owner);
    return isIn(me, me.owner) ? me : ask(null);
  }
  const me = await ask(bearer).catch(async (error) => {
    if (!isProblem(error, "session-ended")) throw error;
    await endSession();
    return ask(null);
  });
  const team = AREAS.map((area) => load(area, "team")).find((it) => typeof it === "string");
  return me.person && typeof team === "string" && team !== me.owner && isIn(me, team) ? ask(null, team) : me;
}

/** An admin is in every team, but not in other people's own spaces. @type {(me: Me, owner: string | null) => boolean} */
const isIn = (me, owner) => me.teams.some((team) => team.owner === owner) || (me.admin && !owner?.startsWith("person:"));

/** @type {(bearer: string | null, team?: string | null) => Promise<Me>} */
const ask = async (bearer, team) => (await send("GET", "/v1/me", { bearer, team })).data;

const endSession = () => sendTo("POST", "../-/sign-out", { bearer: null });
