// Builds elements. A string only ever becomes a text node, so nothing typed can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | EventListener>} Attributes */

let lastId = 0;

/**
 * A function among the attributes is a listener: `onclick` for `click`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (typeof value === "string" || typeof value === "number") element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children, leaving out the absent ones.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
}

/**
 * Like `fill`, but the focus passes to the new control that has the same `data-control`.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const name = element.querySelector(":focus")?.getAttribute("data-control");
  fill(element, ...children);
  const heir = name && element.querySelector(`[data-control="${name}"]`);
  if (heir instanceof HTMLElement) heir.focus();
}

/**
 * Removes a row, and leaves the focus on a neighbour so that a keyboard keeps its place.
 * @param {Element} row
 */
export function removeRow(row) {
  const neighbour = (row.nextElementSibling ?? row.previousElementSibling)?.querySelector("a, button");
  row.remove();
  if (neighbour instanceof HTMLElement) neighbour.focus();
  else focusHeading();
}

export function focusHeading() {
  const heading = document.querySelector("h1");
  heading?.setAttribute("tabindex", "-1");
  heading?.focus({ preventScroll: true });
}

export const newId = () => `id-${++lastId}`;

/** @param {string} text What only a screen reader needs. */
export const spoken = (text) => h("span", { class: "spoken" }, text);
