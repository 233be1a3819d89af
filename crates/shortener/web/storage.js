// The browser's storage, which may be forbidden, full, or shared with a Linklet under another path.

import { ROOT } from "./http.js";

/** @typedef {"localStorage" | "sessionStorage"} Area */

/** What the browser refused to keep lasts until the page is closed. @type {Map<string, unknown>} */
const unsaved = new Map();

/** @param {string} name */
const slot = (name) => `linklet:${ROOT.pathname}:${name}`;

/**
 * @param {Area} area
 * @param {string} name
 * @returns {unknown}
 */
export function load(area, name) {
  if (unsaved.has(area + name)) return unsaved.get(area + name);
  try {
    return JSON.parse(window[area].getItem(slot(name)) ?? "null");
  } catch {
    return null;
  }
}

/** @type {(area: Area, name: string) => unknown[]} */
export function loadList(area, name) {
  const stored = load(area, name);
  return Array.isArray(stored) ? stored : [];
}

/**
 * @param {Area} area
 * @param {string} name
 * @param {unknown} value `null` removes it.
 */
export function save(area, name, value) {
  try {
    if (value === null) window[area].removeItem(slot(name));
    else window[area].setItem(slot(name), JSON.stringify(value));
    unsaved.delete(area + name);
  } catch {
    unsaved.set(area + name, value);
  }
}
