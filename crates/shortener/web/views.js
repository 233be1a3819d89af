// Keeps what is on the screen in step with what is known. A watcher ends when its element leaves the page.

/**
 * `stale` asks for things to be read from the server again. The others say that something new is known.
 * @typedef {"account" | "domains" | "keys" | "links" | `link ${string}` | "people" | "remembered" | "selection" | "signed-in" | "stale"} Topic
 */

/** @type {WeakMap<Element, Map<Topic, () => void>>} */
const watchers = new WeakMap();

/**
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Topic} topic
 * @param {() => void} react
 */
export function watch(element, topic, react) {
  element.toggleAttribute("data-watches", true);
  watchers.set(element, (watchers.get(element) ?? new Map()).set(topic, react));
  return element;
}

/** Draws now, and again whenever there is news. @type {typeof watch} */
export function view(element, topic, draw) {
  draw();
  return watch(element, topic, draw);
}

/** @param {Topic[]} topics */
export function notify(...topics) {
  const wanted = new Set(topics);
  for (const element of document.querySelectorAll("[data-watches]")) {
    for (const [topic, react] of watchers.get(element) ?? []) if (wanted.has(topic) && element.isConnected) react();
  }
}
