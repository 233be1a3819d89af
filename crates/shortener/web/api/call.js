// What every call to the API has in common: whose it is, and that it is safe to send again.

/** @import { Request } from "../http.js" */
/** @import { Method, Path } from "../types.js" */
import { account, noteRevoked } from "../account.js";
import { addressOf, isProblem, Problem, send } from "../http.js";
import { loadList, save } from "../storage.js";
import { tellOtherTabs } from "../tabs.js";
import { learnPeopleIn } from "./people.js";

/** @typedef {{path: string, body: Record<string, unknown>, id: string, sentAt: number}} Attempt */

/** After this, the same request is taken to be meant a second time. */
const RETRY_WINDOW_MS = 15 * 60_000;
/** For what works through many links. */
export const LONG_PATIENCE_MS = 600_000;
/** These are never stored, and so do not outlast a reload. @type {Attempt[]} */
let withPasswords = [];
/** Changes whose answers were lost, until the same address has taken one. @type {{address: string, id: string, body: string, sentAt: number}[]} */
let lost = [];

/**
 * @template {Method} M
 * @template {Path<M>} P
 * @param {M} method
 * @param {P} path
 * @param {Partial<Request>} [request] With the account's key, unless it names another bearer.
 */
export async function call(method, path, { bearer = account.key, isWrite = method !== "GET", ...rest } = {}) {
  const { turn } = account;
  const team = !bearer && account.me.person ? account.me.owner : null;
  const attempt = { address: `${method} ${addressOf(path, rest)}`, id: randomId(), body: JSON.stringify(rest.body), sentAt: Date.now() };
  // The history has the id, and so can tell whether a change without an answer was made.
  const headers = { ...rest.headers, "x-request-id": attempt.id };
  const [outcome] = await Promise.allSettled([send(method, path, { bearer, team, isWrite, ...rest, headers })]);
  if (isWrite) tellOtherTabs("change");
  if (outcome.status === "fulfilled" && turn === account.turn) await learnPeopleIn(outcome.value.data);
  if (turn !== account.turn) throw new Problem("abandoned", "You have signed out, or gone to another team.");

  const earlier = lost.filter(({ address, body }) => address === attempt.address && (rest.params || body === attempt.body));
  if (outcome.status === "fulfilled") {
    lost = lost.filter((it) => !earlier.includes(it));
    return outcome.value;
  }
  const error = /** @type {unknown} */ (outcome.reason);
  if (isProblem(error, "invalid-key", "session-ended")) noteRevoked(bearer, isWrite);
  if (error instanceof Problem) {
    error.lostAttempts = earlier.filter(isRecent).map(({ id, body }) => ({ id, isSame: body === attempt.body }));
    if (error.isUncertain) lost = [...lost.filter(isRecent), attempt];
  }
  throw error;
}

/** @param {{sentAt: number}} attempt */
const isRecent = ({ sentAt }) => Date.now() - sentAt < RETRY_WINDOW_MS;

/**
 * It is no error if the thing is gone already, perhaps by an attempt whose answer was lost.
 * @param {Path<"DELETE">} path
 * @param {Request["params"]} params
 */
export async function callToDelete(path, params) {
  await call("DELETE", path, { params }).catch((error) => {
    if (!isProblem(error, "not-found")) throw error;
  });
}

/**
 * Until it is answered, the same request goes under the same `Idempotency-Key`, after a reload too.
 * @template {Method} M
 * @template {Path<M>} P
 * @param {M} method
 * @param {P} path
 * @param {{params?: Request["params"], body: Attempt["body"]}} request
 */
export async function callOnce(method, path, { params, body }) {
  const target = addressOf(path, { params });
  const earlier = unanswered().find((it) => it.path === target && JSON.stringify(it.body) === JSON.stringify(body));
  const { id, sentAt } = earlier ?? { id: randomId(), sentAt: Date.now() };
  const others = () => unanswered().filter((attempt) => attempt.id !== id);
  keep([...others(), { path: target, body, id, sentAt }]);
  try {
    const { data } = await call(method, path, { params, body, headers: { "idempotency-key": id } });
    keep(others());
    return data;
  } catch (error) {
    const mayHaveHappened = earlier ? !isProblem(error, "gone") : error instanceof Problem && error.isUncertain;
    if (!mayHaveHappened) keep(others());
    throw error;
  }
}

export function unanswered() {
  const stored = /** @type {Attempt[]} */ (loadList("sessionStorage", "unanswered"));
  return [...stored, ...withPasswords].filter(isRecent);
}

export function forgetAttempts() {
  lost = [];
  keep([]);
}

/** @param {Attempt[]} attempts */
function keep(attempts) {
  withPasswords = attempts.filter(({ body }) => body.password);
  const others = attempts.filter(({ body }) => !body.password);
  save("sessionStorage", "unanswered", others.length ? others : null);
}

/** `crypto.randomUUID` is missing over plain HTTP. */
const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
