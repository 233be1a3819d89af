// The addresses of the screens. They live in the fragment, since every path may be a short link.

/** @typedef {{title: string, content: HTMLElement}} Screen */

/** @param {string} code */
export const linkRoute = (code) => `#/links/${encodeURIComponent(code)}`;

/** @param {Record<string, string>} filters */
export function listRoute(filters) {
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  return query ? `#/links?${query}` : "#/links";
}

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
