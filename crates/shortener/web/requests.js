// The one way to run what a user asked for: once at a time, and with its end always told.

import { alertToast } from "./components/toast.js";
import { explain } from "./explain.js";
import { isProblem, Problem } from "./http.js";
import { notify } from "./views.js";

// The second click of a double-click may land on whatever the first has put in that place.
addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

/**
 * @param {HTMLElement} element Busy meanwhile. Disabling it instead would drop the keyboard's focus.
 * @param {string} subject Such as "Deleting spring", for an error that is shown away from its place.
 * @param {() => Promise<unknown>} work
 * @param {(error: unknown) => void} [showInPlace] Used for as long as `element` is in the page.
 */
export async function perform(element, subject, work, showInPlace) {
  if (element.hasAttribute("aria-busy")) return;
  element.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    if (isProblem(error, "abandoned")) return;
    if (showInPlace && element.isConnected) showInPlace(error);
    else alertToast(`${subject}: ${explain(error)}`);
    if (error instanceof Problem && (error.isUncertain || error.doneBefore)) notify("stale");
  } finally {
    element.removeAttribute("aria-busy");
  }
}

/**
 * Gives a way to read something, where only the latest of several reads is shown.
 * @template T
 * @param {(result: T) => void} show
 * @param {(error: unknown) => void} showError
 * @returns {(read: Promise<T>) => Promise<void>}
 */
export function latest(show, showError) {
  let newest = 0;
  return (read) => {
    const number = ++newest;
    return read.then(
      (result) => void (number === newest && show(result)),
      (error) => void (number === newest && showError(error)),
    );
  };
}

/**
 * For a later step of one action. If it fails, the message still says what has been done.
 * @template T
 * @param {string} done Such as "Ada was removed."
 * @param {Promise<T>} step
 */
export const afterDoing = (done, step) =>
  step.catch((error) => Promise.reject(error instanceof Problem ? Object.assign(error, { doneBefore: done }) : error));

/**
 * For a module that is imported when it is needed. After an upgrade, that of the old version is gone.
 * @template T
 * @param {Promise<T>} importing
 */
export const loaded = (importing) =>
  importing.catch(() => Promise.reject(new Problem("not-loaded", "This part of the page did not arrive. Check your connection, and reload the page.")));
