// Modal dialogs. The browser keeps the focus within one, and hands it back when it closes.

/** @import { Child } from "../dom.js" */
/** @import { Field } from "./field.js" */
import { h, newId } from "../dom.js";
import { button } from "./button.js";
import { form, submitButton } from "./form.js";

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function openDialog(title, ...children) {
  const id = newId();
  const dialog = h("dialog", { "aria-labelledby": id, onclose: () => dialog.remove() },
    h("h2", { id }, title),
    ...children,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A form in a dialog, which stays open until `submit` succeeds. Cancel comes before the action, so
 * it has the focus where there is no field.
 * @template T
 * @param {object} parts
 * @param {string} parts.title
 * @param {Child[]} parts.body
 * @param {Field[]} [parts.fields]
 * @param {string} parts.action
 * @param {string} [parts.look]
 * @param {() => Promise<T>} parts.submit
 * @param {(result: T) => void} parts.done Runs once the focus is back in the page.
 */
export function formDialog({ title, body, fields = [], action, look, submit, done }) {
  const cancel = button("Cancel", { onclick: () => dialog.close() });
  const buttons = h("div", { class: "dialog-buttons" }, cancel, submitButton(action, look));
  const dialog = openDialog(title, form(fields, finish, ...body, buttons));

  async function finish() {
    const result = await submit();
    dialog.close();
    done(result);
  }
}
