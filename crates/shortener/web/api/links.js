// The API's operations on links. Each puts its answer into what is known.

/** @import { Request } from "../http.js" */
/** @import { Destinations, EventPage, ImportProgress, ImportReport, Link, Method, Path, PublicLink, TestResult } from "../types.js" */
import { account, identify } from "../account.js";
import { Conflict, isProblem, Problem } from "../http.js";
import { isManaged, isSameLink, knownLink, learnGone, learnLinks } from "../known.js";
import { allRefsOf, partsOf, refOf } from "../refs.js";
import { forget, refresh, remember, tokenFor } from "../remembered.js";
import { call, callOnce, LONG_PATIENCE_MS, unanswered } from "./call.js";

/**
 * @param {{longUrl: string, alias?: string, domain?: string, title?: string, audience?: string, replace?: boolean}} fields
 * @returns {Promise<Link>}
 */
export async function createLink(fields) {
  try {
    const { manageToken, ...link } = await callOnce("POST", "/v1/urls", { body: fields });
    learnLinks([link]);
    remember(link, manageToken);
    if (account.me.key?.allowance) identify().catch(() => {});
    return link;
  } catch (error) {
    // An attempt whose answer was lost may have taken the alias, with other fields than these.
    const rival = unanswered().find(({ body }) => body.alias === fields.alias && body.domain === fields.domain);
    if (!isProblem(error, "alias-taken") || !rival || JSON.stringify(rival.body) === JSON.stringify(fields)) throw error;
    const made = await createLink(/** @type {typeof fields} */ (rival.body));
    throw new Problem("alias-taken", `Your earlier attempt did make “${refOf(made)}”. You can edit that link.`, "alias");
  }
}

/** @param {Record<string, string>} query */
export async function listLinks(query) {
  const { data } = await call("GET", "/v1/urls", { query });
  learnLinks(data.items);
  return data;
}

/**
 * @param {string} ref
 * @returns {Promise<Link | PublicLink>}
 */
export async function getLink(ref) {
  const isByToken = bearerFor(ref) !== account.key;
  const found = await callOnLink("GET", "/v1/urls/{code}", ref, { query: { includeDeleted: "true" } }).then(
    ({ data }) => data,
    (error) => (isProblem(error, "gone", "not-found") ? error : Promise.reject(error)),
  );
  if (!(found instanceof Problem) && isManaged(found)) return learn(found);
  // Any token is that of a link which was purged, or whose alias went to another.
  forget(ref);
  if (isByToken && account.me.owner) return getLink(ref);
  if (found instanceof Problem) {
    learnGone(ref);
    throw found;
  }
  learnLinks([found]);
  return found;
}

/** Brings what is known up to date. A failure leaves it as it is. @param {string} ref */
export const recheck = (ref) => getLink(ref).catch(() => {});

/**
 * @param {Link} seen
 * @param {Record<string, unknown>} changes
 */
export function editLink(seen, changes) {
  const edit = async () => learn((await callOnLink("PATCH", "/v1/urls/{code}", refOf(seen), { body: changes, seen })).data);
  /** @param {Record<string, unknown>} now */
  const isDone = (now) => Object.entries(changes).every(([name, value]) => JSON.stringify(now[name]) === JSON.stringify(value));
  return ifUnchanged(seen, edit, { isDone });
}

/**
 * @param {Link} seen
 * @param {string} alias
 */
export function renameLink(seen, alias) {
  const rename = async () => learn((await callOnLink("POST", "/v1/urls/{code}/rename", refOf(seen), { body: { alias }, seen })).data);
  return ifUnchanged(seen, rename, { isDone: (now) => now.code === alias.toLowerCase() });
}

/**
 * @param {Link} seen
 * @param {string} event
 */
export function undoEvent(seen, event) {
  const undo = async () => learn((await callOnLink("POST", "/v1/urls/{code}/undo", refOf(seen), { body: { event }, seen })).data);
  return ifUnchanged(seen, undo);
}

/** @param {Link} seen */
export function deleteLink(seen) {
  async function remove() {
    const { etag } = await callOnLink("DELETE", "/v1/urls/{code}", refOf(seen), { seen });
    const updatedAt = new Date((Date.parse(seen.updatedAt) || 0) + 1).toISOString();
    return learn({ ...seen, state: "deleted", etag: etag ?? seen.etag, updatedAt });
  }
  return ifUnchanged(seen, remove, { isDone: (now) => now.state === "deleted" });
}

/** @param {Link} seen */
export function restoreLink(seen) {
  const restore = async () => learn((await callOnLink("POST", "/v1/urls/{code}/restore", refOf(seen), { seen })).data);
  return ifUnchanged(seen, restore, { isDone: (now) => now.state !== "deleted" });
}

/** @param {Link} seen */
export function releaseName(seen) {
  async function release() {
    await callOnLink("POST", "/v1/urls/{code}/release", refOf(seen), { seen });
    forget(refOf(seen));
    learnGone(refOf(seen));
    return seen;
  }
  return ifUnchanged(seen, release, { endsIt: true });
}

/** The server finishes a long erasure by itself. @param {Link} seen */
export const eraseLink = (seen) => ifUnchanged(seen, () => eraseName(refOf(seen), seen).then(() => seen), { endsIt: true });

/**
 * @param {string} ref
 * @param {Link} [seen] Without it, whatever is left under that name.
 */
export async function eraseName(ref, seen) {
  await callOnLink("POST", "/v1/urls/{code}/erase", ref, { bearer: account.key, seen });
  for (const name of seen ? allRefsOf(seen) : [ref]) {
    forget(name);
    learnGone(name);
  }
}

/** @param {Record<string, string>} query */
export const searchDirectory = async (query) => (await call("GET", "/v1/directory", { query })).data;

/** Makes a link that this browser made without a key the current owner's. @param {string} ref */
export async function claimLink(ref) {
  const { data } = await callOnLink("POST", "/v1/urls/{code}/claim", ref, { bearer: account.key, body: { manageToken: tokenFor(ref) } });
  forget(ref);
  learnLinks([data]);
}

/**
 * Counts on until all are counted, or `onCount` says no.
 * @param {Record<string, string>} filters
 * @param {(links: number, isAll: boolean) => boolean} onCount
 */
export async function countLinks(filters, onCount) {
  for (let [links, cursor] = [0, ""]; ; ) {
    const { count, nextCursor } = (await call("GET", "/v1/link-count", { query: { ...filters, cursor } })).data;
    links += count;
    if (!onCount(links, !nextCursor) || !nextCursor) return;
    cursor = nextCursor;
  }
}

/** @type {(ref: string, query: {path: string, query: string}) => Promise<Destinations>} */
export const getDestinations = async (ref, query) => (await callOnLink("GET", "/v1/urls/{code}/destinations", ref, { query })).data;

/** @type {(ref: string, query: Record<string, string>) => Promise<EventPage>} */
export const getHistory = async (ref, query) => (await callOnLink("GET", "/v1/urls/{code}/history", ref, { query })).data;

/** @param {Record<string, string>} query */
export const listEvents = async (query) => (await call("GET", "/v1/events", { query })).data;

/** @type {(link: Link, visit: object) => Promise<TestResult>} */
export const testLink = async (link, body) => (await callOnLink("POST", "/v1/urls/{code}/test", refOf(link), { body, isWrite: false })).data;

/** @type {(query: Record<string, string>) => Promise<Blob>} */
export const getQrCodes = async (query) => (await call("GET", "/v1/qr", { query, patience: LONG_PATIENCE_MS })).data;

/** @type {(ref: string, query: Record<string, string>) => Promise<Blob>} */
export const getQrCode = async (ref, query) => (await callOnLink("GET", "/v1/urls/{code}/qr", ref, { query })).data;

/** @type {(ref: string) => Promise<number>} */
export const getTotal = async (ref) => (await callOnLink("GET", "/v1/urls/{code}/stats", ref, { query: { days: "1" } })).data.clicks;

/** @type {(query: Record<string, string>) => Promise<Blob>} */
export const exportLinks = async (query) => (await call("GET", "/v1/export", { query, patience: LONG_PATIENCE_MS })).data;

/** @type {(file: Blob, query: Record<string, string>, onProgress: (progress: ImportProgress) => void) => Promise<ImportReport>} */
export const importLinks = async (file, query, onProgress) =>
  (await call("POST", "/v1/import", { query, body: file, onProgress, patience: LONG_PATIENCE_MS })).data;

/** @param {string} owner */
export const listTags = async (owner) => (await call("GET", "/v1/tags", { query: { owner } })).data.items;

/**
 * @param {Link} seen
 * @param {() => Promise<Link>} change
 * @param {{isDone?: (now: Link) => boolean, endsIt?: boolean}} [outcome] What the change leaves, as when only the answer to an earlier attempt was lost.
 */
async function ifUnchanged(seen, change, { isDone = () => false, endsIt } = {}) {
  try {
    return await change();
  } catch (error) {
    if (!isProblem(error, "precondition-failed", "gone", "not-found", "forbidden")) throw error;
    await recheck(refOf(seen));
    const now = knownLink(refOf(seen)) ?? null;
    if (isManaged(now) && now.etag === seen.etag) throw error;
    if (isManaged(now) && isSameLink(seen, now) && (isDone(now) || (await isInHistory(now, error.lostAttempts)))) return now;
    if (endsIt && !now && error.lostAttempts.length) return seen;
    throw Object.assign(new Conflict(seen, now), { lostAttempts: error.lostAttempts });
  }
}

/**
 * Whether the very same request was carried out before. Its values may be stored otherwise than they were typed.
 * @param {Link} link
 * @param {Problem["lostAttempts"]} attempts
 */
async function isInHistory(link, attempts) {
  const ids = attempts.filter(({ isSame }) => isSame).map(({ id }) => id);
  const history = ids.length > 0 && (await getHistory(refOf(link), {}).catch(() => null));
  return Boolean(history && history.items.some(({ requestId }) => ids.includes(requestId)));
}

/** @param {Link} link */
function learn(link) {
  refresh(link);
  learnLinks([link]);
  return link;
}

/**
 * @template {Method} M
 * @template {Path<M>} P
 * @param {M} method
 * @param {P} path
 * @param {string} ref
 * @param {Pick<Partial<Request>, "bearer" | "query" | "body" | "isWrite"> & {seen?: Link}} change
 */
function callOnLink(method, path, ref, { seen, query, ...more }) {
  const request = { bearer: bearerFor(ref), ...more, headers: { "if-match": seen?.etag } };
  const { code, domain } = partsOf(ref);
  return call(method, path, { ...request, params: { code }, query: { ...query, ...(domain && { domain }) } });
}

/** @param {string} ref */
export const bearerFor = (ref) => (account.me.admin ? account.key : (tokenFor(ref) ?? account.key));
