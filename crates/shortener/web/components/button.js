// Buttons that do something other than send a form.

/** @import { Attributes } from "../dom.js" */
/** @import { IconName } from "./icon.js" */
import { h } from "../dom.js";
import { icon } from "./icon.js";

/**
 * @param {string} label
 * @param {Attributes} attributes
 * @param {IconName} [picture]
 */
export const button = (label, attributes, picture) =>
  h("button", { type: "button", class: "button", ...attributes }, picture && icon(picture), label);

/**
 * @param {string} label Shown on hover.
 * @param {string} object What it acts on, which tells one row's button from the next.
 * @param {Attributes} attributes
 * @param {IconName} picture
 */
export const iconButton = (label, object, attributes, picture) =>
  button("", { ...attributes, class: "icon-button", title: label, "aria-label": `${label} ${object}` }, picture);

/** Shows a choice, and takes it back when it is pressed. @type {(text: string, label: string, onclick: () => void) => HTMLElement} */
export const chipButton = (text, label, onclick) =>
  h("button", { type: "button", class: "chip", "aria-label": label, onclick }, h("span", { class: "clipped" }, text), icon("close"));
