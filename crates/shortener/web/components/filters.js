// The bar of filters above a list or a report. Each filter that is in force shows as a chip, which removes it.

/** @import { Field } from "./field.js" */
import { account } from "../account.js";
import { fill, focusHeading, h } from "../dom.js";
import { notePlace } from "../place.js";
import { withFilters } from "../routes.js";
import { watch } from "../views.js";
import { chipButton } from "./button.js";
import { field, input, VERBATIM } from "./field.js";
import { toggle } from "./menu.js";

const TYPING_PAUSE_MS = 200;

/**
 * @param {object} parts
 * @param {Field} [parts.first] It stays in view on a phone, where the others are folded away.
 * @param {(Field | false)[]} parts.filters
 * @param {Field} [parts.order] It gets no chip.
 * @param {() => void} parts.onChange Runs once the typing pauses.
 */
export function filterBar({ first, filters, order, onChange }) {
  const fields = filters.flatMap((it) => it || []);
  const chips = h("div", { class: "chips" });
  const changeSoon = afterTyping(() => element.isConnected && onChange());
  const element = h("div", { class: "filters", role: "search", oninput },
    first?.element,
    toggle("Filters", "filter", "on-phones"),
    h("div", { class: "filter-fields" }, ...fields.map((it) => it.element), order?.element),
    chips,
  );

  function oninput() {
    drawChips();
    changeSoon();
  }

  const drawChips = () => fill(chips, ...fields.filter(({ control }) => control.value.trim()).map(chip));
  drawChips();
  return watch(watch(element, "people", () => queueMicrotask(drawChips)), "account", () => queueMicrotask(drawChips));
}

/** @param {Field} filter */
function chip(filter) {
  const { control } = filter;
  const text = `${control.labels?.[0]?.textContent}: ${control instanceof HTMLSelectElement ? control.selectedOptions[0]?.text : control.value}`;
  function onclick() {
    setFilter(filter, "");
    focusHeading();
  }
  return chipButton(text, `Remove the filter ${text}`, onclick);
}

/** As if it had been typed. @type {(filter: Field, value: string) => void} */
export function setFilter({ control }, value) {
  control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * An address that gives a colleague the same view, and so names the team.
 * @type {(route: string, filters: Record<string, string>) => string}
 */
export const teamRoute = (route, filters) => withFilters(route, { team: account.me.owner ?? "", ...filters });

/** In the address, the filters survive a reload and a visit to one of the links. @type {(route: string, filters: Record<string, string>) => void} */
export const noteFilters = (route, filters) => notePlace({}, teamRoute(route, filters));

/** Gives a listener that acts once the typing pauses. @param {() => void} act */
export function afterTyping(act) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, TYPING_PAUSE_MS);
  };
}

/** @type {(label: string, placeholder: string, value: string | null) => Field} */
export const searchField = (label, placeholder, value) =>
  field(label, input(label.toLowerCase(), { ...VERBATIM, type: "search", placeholder, value }), { look: "unlabelled" });
