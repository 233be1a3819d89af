// The addresses of the screens. They live in the fragment, since every path may be a short link.

/**
 * @typedef {object} Screen
 * @property {string} title
 * @property {HTMLElement} content
 * @property {Promise<unknown>} [ready] Settles once it has loaded.
 */

/** @typedef {ReturnType<typeof currentRoute>} Route */

/** @param {string} ref */
export const linkRoute = (ref) => `#/links/${encodeURIComponent(ref)}`;

/**
 * @param {string} route
 * @param {Record<string, string>} filters
 */
export function withFilters(route, filters) {
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  return query ? `${route}?${query}` : route;
}

/** @param {Record<string, string>} filters */
export const listRoute = (filters) => withFilters("#/links", filters);

export function currentRoute() {
  const [, section = "", item = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { section, item: decoded(item), query: new URLSearchParams(query) };
}

/** @param {string} text Left as it is where its escapes are broken. */
export function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
