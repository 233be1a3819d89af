// Sends requests to the API, and turns every way of failing into a `Problem`.

/** @import { Answer, ImportProgress, Link, Method, Path, ProblemDetails, PublicLink } from "./types.js" */

/** Where Linklet is mounted. This file is served at `-/assets/VERSION/` below it. */
export const ROOT = new URL("../../../", import.meta.url);

const PATIENCE_MS = 30_000;
const LINES = "application/x-ndjson";

export class Problem extends Error {
  /** How long the server asks to be left alone. */
  waitSeconds = 0;
  /** The request would have changed something. */
  isWrite = false;
  /** No answer says whether it did. */
  isUncertain = false;
  /** A dead link has the alias, and the same request with `replace` would destroy it. */
  canReplace = false;
  /** Earlier attempts at this change that got no answer, and may have gone through. @type {{id: string, isSame: boolean}[]} */
  lostAttempts = [];
  /** What an earlier step of the same action has done, as a sentence. */
  doneBefore = "";

  /**
   * @param {string} kind The problem's type without `urn:linklet:`.
   * @param {string} detail
   * @param {string} [field]
   */
  constructor(kind, detail, field) {
    super(detail);
    this.kind = kind;
    this.field = field;
  }
}

/** The link is no longer as the user saw it, so this request did nothing. */
export class Conflict extends Problem {
  /**
   * @param {Link} seen
   * @param {Link | PublicLink | null} now
   */
  constructor(seen, now) {
    super("conflict", "This link has changed.");
    this.seen = seen;
    this.now = now;
  }
}

/**
 * @param {unknown} error
 * @param {string[]} kinds
 * @returns {error is Problem}
 */
export const isProblem = (error, ...kinds) => error instanceof Problem && kinds.includes(error.kind);

/**
 * @typedef {object} Request
 * @property {string | null} bearer
 * @property {string | null} [team] Whom a person who is signed in acts for.
 * @property {Record<string, string>} [params] What stands for each `{name}` in the path.
 * @property {Record<string, string>} [query]
 * @property {object} [body] A `Blob` goes as it is, and anything else as JSON.
 * @property {boolean} [isWrite] Whether it changes anything.
 * @property {number} [patience] In milliseconds.
 * @property {Record<string, string | undefined>} [headers]
 * @property {(progress: ImportProgress) => void} [onProgress] Asks for the answer in lines, and is given each.
 */

/**
 * Takes the server to answer as its OpenAPI description says.
 * @template {Method} M
 * @template {Path<M>} P
 * @param {M} method
 * @param {P} path As in the description.
 * @param {Request} request
 */
export async function send(method, path, request) {
  const { data, etag } = await sendTo(method, addressOf(path, request), request);
  return { data: /** @type {Answer<M, P>} */ (data), etag };
}

/**
 * The part of the URL below `/v1/`.
 * @param {string} path
 * @param {Pick<Request, "params" | "query">} request
 */
export function addressOf(path, { params = {}, query }) {
  const filled = Object.entries(params).reduce((text, [name, value]) => text.replace(`{${name}}`, encodeURIComponent(value)), path);
  const search = String(new URLSearchParams(query));
  return filled.slice("/v1/".length) + (search && `?${search}`);
}

/**
 * Resolves only once the whole answer is there.
 * @param {Method} method
 * @param {string} address Below `/v1/`.
 * @param {Omit<Request, "params" | "query">} request
 * @returns {Promise<{data: unknown, etag: string | null}>} `data` is parsed JSON, or else a `Blob`.
 */
export async function sendTo(method, address, { bearer, team, body, headers, onProgress, patience = PATIENCE_MS, isWrite = method !== "GET" }) {
  const isFile = body instanceof Blob;
  const all = {
    ...headers,
    accept: onProgress && LINES,
    "content-type": body && (isFile ? "application/octet-stream" : "application/json"),
    authorization: bearer && `Bearer ${bearer}`,
    "linklet-owner": team && encodeURIComponent(team),
  };
  let response;
  /** @type {unknown} */
  let data;
  let status;
  try {
    response = await fetch(new URL(`v1/${address}`, ROOT), {
      method,
      headers: Object.entries(all).flatMap(([name, value]) => (value ? [pair(name, value)] : [])),
      body: isFile ? body : body && JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(patience),
    });
    const type = response.headers.get("content-type");
    if (onProgress && type === LINES) {
      const { report, problem } = await lastLine(response, onProgress);
      [data, status] = [report ?? problem, problem?.status ?? response.status];
    } else {
      [data, status] = [await (type?.includes("json") ? response.json() : fileIn(response)), response.status];
    }
  } catch {
    const problem = new Problem("offline", "Linklet cannot be reached. Check your connection.");
    throw Object.assign(problem, { isWrite, isUncertain: isWrite });
  }
  if (status < 300) return { data, etag: response.headers.get("etag") };

  // A proxy in front may answer with a page of its own.
  const said = /** @type {Partial<ProblemDetails> | null} */ (data);
  const kind = String(said?.type ?? (status === 429 ? "rate-limited" : "")).replace("urn:linklet:", "");
  throw Object.assign(new Problem(kind, said?.detail ?? `The server answered with error ${status}.`, said?.field), {
    waitSeconds: Number(response.headers.get("retry-after")) || 0,
    canReplace: Boolean(said?.canReplace),
    isWrite,
    isUncertain: isWrite && status >= 500 && kind !== "storage-full",
  });
}

/** Under the name that the server gives it, if it gives one. @param {Response} response */
async function fileIn(response) {
  const [content, header] = [await response.blob(), response.headers.get("content-disposition") ?? ""];
  const name = /UTF-8''(.*)/.exec(header)?.[1] ?? /"(.*)"/.exec(header)?.[1] ?? "";
  return new File([content], decodeURIComponent(name), { type: content.type });
}

/** @type {(response: Response, onProgress: (progress: ImportProgress) => void) => Promise<ImportProgress>} */
async function lastLine({ body }, onProgress) {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const progress = /** @type {ImportProgress} */ (JSON.parse(line));
      if (progress.report ?? progress.problem) return progress;
      onProgress(progress);
    }
  }
  throw new Error("The answer broke off.");
}

/** @type {(name: string, value: string) => [string, string]} */
const pair = (name, value) => [name, value];
