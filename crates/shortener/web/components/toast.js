// A passing word on what has just happened.

import { fill, h } from "../dom.js";

const SHOWN_MS = 6000;

/** In the page from the start, since a live region is heard only when it changes. */
export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string} message */
export function toast(message) {
  const element = h("p", { class: "toast" }, message);
  fill(toasts, element);
  setTimeout(() => element.remove(), SHOWN_MS);
}
