// A labelled control, with its hint and a place for its error.

/** @import { Attributes, Child } from "../dom.js" */
import { fill, h, newId } from "../dom.js";
import { ZONE_NAME } from "../format.js";
import { view, watch } from "../views.js";

/**
 * @typedef {object} Field
 * @property {HTMLElement} element
 * @property {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement | HTMLButtonElement} control Its `name` is the API's for the field.
 * @property {string} subject What an error calls it.
 * @property {(message: string) => void} setError
 * @property {() => string} [picked] Its value, where that is not always the control's.
 */

/** The event that a control gets when its form has cleared it, or has put an earlier value back. */
export const REFILLED = "refilled";

/** For what is not prose, and should not be corrected as if it were. */
export const VERBATIM = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };

/**
 * @param {string} label
 * @param {Field["control"]} control
 * @param {{hint?: string, subject?: string, beside?: Child, look?: string}} [more]
 * @returns {Field}
 */
export function field(label, control, { hint, subject = `The ${label.toLowerCase()}`, beside, look = "" } = {}) {
  const id = (control.id = newId());
  const error = h("p", { id: `${id}-error`, class: "error", role: "alert" });
  control.setAttribute("aria-describedby", hint ? `${error.id} ${id}-hint` : error.id);
  control.addEventListener("input", () => setError(""));

  /** @param {string} message */
  function setError(message) {
    fill(error, message);
    control.setAttribute("aria-invalid", String(Boolean(message)));
  }

  const element = h("div", { class: `field ${look}` },
    h("label", { for: id }, label),
    h("div", { class: "control" }, control, beside),
    error,
    hint && h("p", { id: `${id}-hint`, class: "hint" }, hint),
  );
  return { element, control, subject, setError };
}

/**
 * @param {string} name
 * @param {Attributes} [attributes]
 */
export const input = (name, attributes) => h("input", { type: "text", name, autocomplete: "off", ...attributes });

/**
 * @param {string} name
 * @param {[value: string, label: string][]} choices
 * @param {string} chosen
 */
export const select = (name, choices, chosen) => h("select", { name }, ...options(choices, chosen));

/** @type {(choices: [value: string, label: string][], chosen: string) => HTMLElement[]} */
export const options = (choices, chosen) =>
  choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

/** @type {(name: string, chosen: string) => HTMLSelectElement} */
export function zoneSelect(name, chosen) {
  const zones = new Set([ZONE_NAME, "UTC", chosen, ...Intl.supportedValuesOf("timeZone")]);
  return select(name, [...zones].map((zone) => [zone, zone.replaceAll("_", " ")]), chosen);
}

/**
 * Its choices follow what is known of the account and of people. Of two with one value the first counts.
 * @param {string} name
 * @param {string} first
 * @param {() => [value: string, label: string][]} choices
 * @param {(value: string) => string} labelOf For a choice that was made, and stays although it is no longer offered.
 */
export function liveSelect(name, first, choices, labelOf) {
  const control = select(name, [[first, first]], first);
  let shown = "";
  function draw() {
    const all = new Map();
    for (const [value, label] of choices()) if (!all.has(value)) all.set(value, label);
    if (control.value && !all.has(control.value)) all.set(control.value, labelOf(control.value));
    // Drawing it again would close its open list.
    if (shown === JSON.stringify([...all])) return;
    shown = JSON.stringify([...all]);
    fill(control, ...options([...all], control.value));
  }
  return watch(view(control, "account", draw), "people", draw);
}

/**
 * Gives a way to say what the browser should offer for a field.
 * @param {Field} target
 * @returns {(values: (string | [value: string, label: string])[]) => void}
 */
export function suggestions({ control }) {
  const list = h("datalist", { id: newId() });
  control.setAttribute("list", list.id);
  control.after(list);
  return (values) => fill(list, ...values.map((it) => h("option", typeof it === "string" ? { value: it } : { value: it[0], label: it[1] })));
}

/**
 * @param {string} label
 * @param {string} hint
 * @param {boolean} [checked]
 */
export function checkbox(label, hint, checked) {
  const id = newId();
  const control = h("input", { id, type: "checkbox", checked, "aria-describedby": `${id}-hint` });
  const element = h("div", { class: "checkbox" },
    control,
    h("label", { for: id }, label),
    h("p", { id: `${id}-hint`, class: "hint" }, hint),
  );
  return { element, control };
}

/**
 * Fields that most links do without.
 * @param {string} summary
 * @param {Child} content
 */
export const folded = (summary, content) => h("details", { class: "folded" }, h("summary", {}, summary), content);
