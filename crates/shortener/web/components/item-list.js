// A list in a form whose items can be added, moved and removed.

/** @import { Child } from "../dom.js" */
/** @import { Field } from "./field.js" */
import { fill, h } from "../dom.js";
import { asSentence } from "../wording.js";
import { button, iconButton } from "./button.js";

/**
 * @template T
 * @param {object} parts
 * @param {string} parts.name The API's for the list.
 * @param {string} parts.noun What one item is called.
 * @param {number} parts.max
 * @param {(count: number) => T} parts.blank For a list of so many.
 * @param {(value: T) => {elements: Child[], read: () => T}} parts.item
 */
export function itemList({ name, noun, max, blank, item }) {
  /** @type {ReturnType<typeof row>[]} */
  let rows = [];
  const list = h("div", { class: "items" });
  const general = h("p", { class: "error", role: "alert" });
  const control = button(`Add a ${noun.toLowerCase()}`, { name, onclick: add }, "plus");
  const element = h("div", {}, list, general, control);

  /** @param {T} value */
  function row(value) {
    const { elements, read } = item(value);
    const [legend, tools] = [h("legend"), h("div", { class: "item-tools" })];
    const error = h("p", { class: "error", role: "alert" });
    const box = h("fieldset", { class: "item", oninput: () => fill(error) }, legend, tools, h("div", { class: "field-grid" }, ...elements), error);
    return { box, legend, tools, error, read };
  }

  /** @param {typeof rows} next */
  function show(next) {
    rows = next;
    fill(list, ...rows.map(({ box }) => box));
    rows.forEach((self, place) => {
      const label = `${noun} ${place + 1}`;
      const others = rows.filter((other) => other !== self);
      const up = () => change([...others.slice(0, place - 1), self, ...others.slice(place - 1)], self.tools);
      fill(self.legend, label);
      fill(self.tools,
        place > 0 && iconButton("Move up", label, { onclick: up }, "up"),
        iconButton("Remove", label, { onclick: () => change(others) }, "trash"),
      );
    });
    control.disabled = rows.length >= max;
  }

  /**
   * @param {typeof rows} next
   * @param {Element} [focusIn]
   */
  function change(next, focusIn) {
    show(next);
    /** @type {HTMLElement} */ (focusIn?.querySelector("button, select, input:not([hidden] *)") ?? control).focus();
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function add() {
    const added = row(blank(rows.length));
    change([...rows, added], added.box.children[2]);
  }

  /** A message names the item at fault by its number. @param {string} message */
  function setError(message) {
    [general, ...rows.map(({ error }) => error)].forEach((error) => fill(error));
    const [, number = "", why = ""] = /^\w+ (\d+): (.*)/s.exec(message) ?? [];
    const place = rows[Number(number) - 1]?.error ?? general;
    fill(place, why ? asSentence(why) : message);
    if (message) queueMicrotask(() => place.scrollIntoView({ block: "nearest" }));
  }

  return {
    field: /** @type {Field} */ ({ element, control, subject: `The ${name}`, setError }),
    read: () => rows.map(({ read }) => read()),
    /** @param {T[]} values */
    write: (values) => show(values.map(row)),
  };
}
