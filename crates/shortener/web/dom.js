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
 * Like `fill`, but the focus passes to the control that takes the place of the one that had it.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const restoreFocus = element.matches(":focus-within") && holdFocus();
  fill(element, ...children);
  if (restoreFocus) restoreFocus();
}

/**
 * Gives a way to show the rows of a list. A row that stays is not touched, and keeps its place and the focus.
 * @template T
 * @param {Element} list
 * @param {(item: T) => HTMLElement} makeRow
 * @param {(item: T) => string} [idOf] What a row is known by.
 * @returns {(items: T[]) => void}
 */
export function rowsOf(list, makeRow, idOf = String) {
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  return (items) => {
    const restoreFocus = list.matches(":focus-within") && holdFocus();
    const wanted = new Map(items.map((item) => [idOf(item), rows.get(idOf(item)) ?? makeRow(item)]));
    for (const [id, row] of rows) if (!wanted.has(id)) row.remove();
    let next = list.firstElementChild;
    for (const row of wanted.values()) {
      if (row === next) next = row.nextElementSibling;
      else list.insertBefore(row, next);
    }
    rows = wanted;
    if (restoreFocus) restoreFocus();
  };
}

/**
 * Notes where the focus is. If that control is gone later, what this returns puts the focus on the
 * one with the same `data-control` or address, or else on a neighbouring row or the heading.
 */
export function holdFocus() {
  const held = document.activeElement;
  /** @param {Element | null} control */
  const nameOf = (control) => control?.getAttribute("data-control") ?? control?.getAttribute("href");
  const box = held?.closest("[data-watches]");
  const neighbours = box?.matches("li") ? [box.nextElementSibling, box.previousElementSibling] : [];
  return () => {
    if (held?.isConnected || document.activeElement !== document.body) return;
    const controls = [box, ...neighbours].flatMap((it) => (it?.isConnected ? [...it.querySelectorAll("a, button")] : []));
    const heir = controls.find((control) => box?.contains(control) && nameOf(control) === nameOf(held)) ?? controls[0];
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
    else focusHeading();
  };
}

export function focusHeading() {
  const heading = document.querySelector("h1");
  heading?.setAttribute("tabindex", "-1");
  heading?.focus({ preventScroll: true });
}

export const newId = () => `id-${++lastId}`;

/** @param {string} text What only a screen reader needs. */
export const spoken = (text) => h("span", { class: "spoken" }, text);
