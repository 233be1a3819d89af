// Modal dialogs. The browser keeps the focus within one, and hands it back when it closes.

/** @import { Child } from "../dom.js" */
/** @import { Field } from "./field.js" */
import { fill, h, holdFocus, newId } from "../dom.js";
import { button } from "./button.js";
import { form, submitButton } from "./form.js";

/** @type {Set<{leave: () => void, close: () => void, hasEdits: () => boolean}>} */
const open = new Set();

addEventListener("beforeunload", (event) => [...open].some(({ hasEdits }) => hasEdits()) && event.preventDefault());

/**
 * Esc and Back close it, unless it `stays`. If something was typed into it, they ask first.
 * @param {{title: string, stays?: boolean}} kind
 * @param {Child[]} children
 */
export function openDialog({ title, stays }, ...children) {
  const [id, restoreFocus] = [newId(), holdFocus()];
  const element = h("dialog", { "aria-labelledby": id, closedby: stays && "none", oncancel, onclose }, h("h2", { id }, title), ...children);
  const values = () => JSON.stringify([...element.querySelectorAll("input, select, textarea")].map(valueOf));
  let [first, wasTouched] = ["", false];
  element.addEventListener("input", () => (wasTouched = true));
  const hasEdits = () => !stays && wasTouched && values() !== first && !element.querySelector("form[aria-busy]");
  const dialog = { element, leave, close, hasEdits };

  function leave() {
    if (hasEdits()) askToDiscard(element, close);
    else if (!stays) close();
  }

  /** @param {Event} event */
  function oncancel(event) {
    // A file input has an event of the same name.
    if (event.target !== element) return;
    event.preventDefault();
    leave();
  }

  /** Browsers let a second Esc through whatever a page does. */
  function onclose() {
    if (!open.has(dialog)) return;
    element.showModal();
    leave();
  }

  function close() {
    if (!open.delete(dialog)) return;
    element.close();
    element.remove();
    restoreFocus();
  }

  open.add(dialog);
  document.body.append(element);
  element.showModal();
  first = values();
  return dialog;
}

/** @param {Element} control */
const valueOf = (control) => (control instanceof HTMLInputElement && control.type === "checkbox" ? control.checked : /** @type {HTMLInputElement} */ (control).value);

/** @type {(dialog: HTMLElement, discard: () => void) => void} */
function askToDiscard(dialog, discard) {
  const typedIn = document.activeElement;
  dialog.querySelector(".discard")?.remove();
  const keep = button("Keep editing", { class: "button primary", onclick: goOn });
  const question = h("div", { class: "discard", role: "alert" }, h("p", {}, "Discard your changes?"), button("Discard", { onclick: discard }), keep);
  function goOn() {
    question.remove();
    const control = typedIn?.isConnected ? typedIn : dialog.querySelector("input, select");
    if (control instanceof HTMLElement) control.focus();
  }
  dialog.append(question);
  keep.focus();
}

export function closeDialogs({ all = false } = {}) {
  for (const dialog of open) (all ? dialog.close : dialog.leave)();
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
