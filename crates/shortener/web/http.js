// Sends requests to the API, and turns every way of failing into a `Problem`.

/** Where Linklet is mounted. This file is served at `-/assets/` below it. */
export const ROOT = new URL("../../", import.meta.url);

const PATIENCE_MS = 30_000;

export class Problem extends Error {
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

/**
 * @param {unknown} error
 * @param {string[]} kinds
 */
export const isProblem = (error, ...kinds) => error instanceof Problem && kinds.includes(error.kind);

/**
 * @param {string} method
 * @param {string} path Below `/v1/`.
 * @param {string | null} bearer
 * @param {object} [body]
 */
export async function send(method, path, bearer, body) {
  const headers = new Headers(body && { "content-type": "application/json" });
  if (bearer) headers.set("authorization", `Bearer ${bearer}`);
  const response = await fetch(new URL(`v1/${path}`, ROOT), {
    method,
    headers,
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new Problem("offline", "Linklet cannot be reached. Check your connection and try again.");
  });
  if (response.ok) return response;

  // A proxy in front may answer with a page of its own.
  const problem = await response.json().catch(() => null);
  const kind = String(problem?.type).replace("urn:linklet:", "");
  const detail = problem?.detail ?? `The server answered with error ${response.status}. Try again in a moment.`;
  throw new Problem(kind, detail, problem?.field);
}
