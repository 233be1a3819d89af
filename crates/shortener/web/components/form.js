// A form that is sent once at a time, and shows each refusal beside the field at fault.

/** @import { Child } from "../dom.js" */
/** @import { Field } from "./field.js" */
import { fill, h } from "../dom.js";
import { explain } from "../format.js";
import { Problem } from "../http.js";

/**
 * @param {Field[]} fields An error that names none of them stands below the form.
 * @param {() => Promise<void>} submit
 * @param {Child[]} children
 */
export function form(fields, submit, ...children) {
  const general = h("p", { class: "error general", role: "alert" });
  const element = h("form", { novalidate: true, onsubmit }, ...children, general);

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    // Disabling the button instead would drop the keyboard's focus.
    if (element.hasAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", "true");
    fill(general);
    for (const field of fields) field.setError("");
    await submit().catch(report);
    element.removeAttribute("aria-busy");
  }

  /** @param {unknown} error */
  function report(error) {
    const field = fields.find(({ control }) => error instanceof Problem && control.name === error.field);
    if (!field) return fill(general, explain(error));
    field.setError(explain(error, field.subject));
    field.element.closest("details")?.setAttribute("open", "");
    field.control.focus();
  }

  return element;
}

/**
 * @param {string} label
 * @param {string} [look]
 */
export const submitButton = (label, look = "primary") => h("button", { type: "submit", class: `button ${look}` }, label);

/**
 * @param {Field} field
 * @param {string} message
 */
export const refusal = (field, message) => new Problem("invalid-input", message, field.control.name);

/**
 * @param {Field} field
 * @param {string} message For when it is blank.
 */
export function required(field, message) {
  const value = field.control.value.trim();
  if (!value) throw refusal(field, message);
  return value;
}

/**
 * What differs from how a form began. An edit sends no more, so it undoes nobody else's change.
 * @param {Record<string, unknown>} before
 * @param {Record<string, unknown>} after
 */
export const changes = (before, after) =>
  Object.fromEntries(
    Object.entries(after).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name])),
  );
