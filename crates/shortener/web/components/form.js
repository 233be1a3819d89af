// A form that is sent once at a time, and shows each refusal beside the field at fault.

/** @import { Child } from "../dom.js" */
/** @import { Field } from "./field.js" */
import { fill, h } from "../dom.js";
import { explain } from "../explain.js";
import { Problem } from "../http.js";
import { perform } from "../requests.js";
import { watch } from "../views.js";

/**
 * @param {object} parts
 * @param {string} parts.subject Such as "Signing in".
 * @param {Field[]} parts.fields An error that names none of them stands below the form.
 * @param {() => Promise<void>} parts.submit
 * @param {Child[]} children
 */
export function form({ subject, fields, submit }, ...children) {
  const general = h("p", { class: "error general", role: "alert" });
  const element = h("form", { novalidate: true, onsubmit }, ...children, watch(general, "signed-in", () => fill(general)));

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    perform(element, subject, send, report);
  }

  function send() {
    fill(general);
    for (const field of fields) field.setError("");
    return submit();
  }

  /** @param {unknown} error */
  function report(error) {
    const field = fields.find(({ control }) => error instanceof Problem && control.name === error.field);
    if (field) {
      field.setError(explain(error, field.subject));
      for (const folded of element.querySelectorAll("details")) folded.open ||= folded.contains(field.element);
      field.control.focus();
    } else fill(general, explain(error));
    (field?.element ?? general).scrollIntoView({ block: "nearest" });
  }

  return element;
}

/**
 * @param {string} label
 * @param {string} [look]
 */
export const submitButton = (label, look = "primary") => h("button", { type: "submit", class: `button ${look}` }, label);

/** @param {Field} field */
export const valueOf = (field) => field.picked?.() ?? field.control.value.trim();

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
  const value = valueOf(field);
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
