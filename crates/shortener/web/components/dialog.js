// Modal dialogs. The browser keeps the focus within one, and hands it back when it closes.

/** @import { Child } from "../dom.js" */
/** @import { Field } from "./field.js" */
import { fill, h, holdFocus, newId } from "../dom.js";
import { button } from "./button.js";
import { form, submitButton } from "./form.js";

/** @type {Set<{stays?: boolean, close: () => void}>} */
const open = new Set();

/**
 * @param {{title: string, stays?: boolean}} kind One that `stays` is not closed by Esc or by Back.
 * @param {Child[]} children
 */
export function openDialog({ title, stays }, ...children) {
  const [id, restoreFocus] = [newId(), holdFocus()];
  // Browsers that do not know `closedby` let a second Esc through whatever a page does.
  const onclose = () => (stays && open.has(dialog) ? element.showModal() : close());
  const element = h("dialog", { "aria-labelledby": id, closedby: stays && "none", onclose }, h("h2", { id }, title), ...children);
  const dialog = { element, stays, close };

  function close() {
    if (!open.delete(dialog)) return;
    element.close();
    element.remove();
    restoreFocus();
  }

  open.add(dialog);
  document.body.append(element);
  element.showModal();
  return dialog;
}

export function closeDialogs({ all = false } = {}) {
  for (const dialog of open) if (all || !dialog.stays) dialog.close();
}

/**
 * A form in a dialog, which stays open until `submit` succeeds. If it is closed before that, the
 * outcome is still told. Cancel comes before the action, so it has the focus where there is no field.
 * @template T
 * @param {object} parts
 * @param {string} parts.title
 * @param {string} parts.subject Such as "Deleting spring".
 * @param {Child[]} parts.body
 * @param {Field[]} [parts.fields]
 * @param {Child} [parts.otherButton] It stands between Cancel and the action.
 * @param {string} parts.action
 * @param {string} [parts.look]
 * @param {() => Promise<T>} parts.submit
 * @param {(result: T) => void} parts.done Runs once the focus is back in the page.
 */
export function formDialog({ title, subject, body, fields = [], otherButton, action, look, submit, done }) {
  const cancel = button("Cancel", { onclick: () => dialog.close() });
  const confirm = submitButton(action, look);
  const buttons = h("div", { class: "dialog-buttons" }, cancel, otherButton, confirm);
  const dialog = openDialog({ title }, form({ subject, fields, submit: finish }, ...body, buttons));

  async function finish() {
    // A request that has been sent cannot be called back.
    fill(cancel, "Close");
    const result = await submit().finally(() => fill(cancel, "Cancel"));
    dialog.close();
    done(result);
  }

  return { confirm, close: dialog.close };
}
