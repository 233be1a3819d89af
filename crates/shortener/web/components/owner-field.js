// Picks an owner, or several, by name.

/** @import { Field } from "./field.js" */
import { listOwnersAndPeople, ownersToChoose } from "../api/teams.js";
import { fill, h } from "../dom.js";
import { ownerName } from "../names.js";
import { view, watch } from "../views.js";
import { chipButton } from "./button.js";
import { field, input, liveSelect, VERBATIM } from "./field.js";
import { valueOf } from "./form.js";

/** No owner has this name. */
const ANOTHER = "*";

/**
 * For an admin, who may also name one that is not in the list, such as a new team.
 * @param {string} label
 * @param {string} name
 * @param {{hint?: string, blank?: string, except?: () => (string | null)[]}} [more] `blank` is what no choice means.
 * @returns {Field}
 */
export function ownerField(label, name, { hint, blank = "Choose…", except = () => [] } = {}) {
  /** @returns {[string, string][]} */
  const choices = () => [
    ["", blank],
    ...ownersToChoose().filter((owner) => !except().includes(owner)).map((owner) => /** @type {[string, string]} */ ([owner, ownerName(owner)])),
    [ANOTHER, "Another…"],
  ];
  const made = field(label, liveSelect(name, "", choices, ownerName), { hint, subject: "The owner" });
  const typed = input("", { ...VERBATIM, "aria-label": "Name of the owner", placeholder: "Its name", oninput: () => made.setError("") });
  const box = h("div", { class: "control", hidden: true }, typed);
  made.control.parentElement?.after(box);
  made.control.addEventListener("change", () => {
    box.hidden = made.control.value !== ANOTHER;
    if (!box.hidden) typed.focus();
  });
  listOwnersAndPeople();
  return { ...made, picked: () => (made.control.value === ANOTHER ? typed.value.trim() : made.control.value) };
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string[]} first
 * @param {string} hint
 */
export function ownersField(label, name, first, hint) {
  const chosen = new Set(first);
  const adder = ownerField(label, name, { hint, blank: "Add one…" });
  const chips = h("div", { class: "chips" });

  /** @param {string} owner */
  function chip(owner) {
    function onclick() {
      chosen.delete(owner);
      draw();
      adder.control.focus();
    }
    return chipButton(ownerName(owner), `Remove ${ownerName(owner)}`, onclick);
  }

  const draw = () => fill(chips, ...[...chosen].map(chip));
  adder.control.addEventListener("change", () => {
    if (["", ANOTHER].includes(adder.control.value)) return;
    chosen.add(adder.control.value);
    adder.control.value = "";
    draw();
  });
  adder.control.parentElement?.before(watch(view(chips, "account", draw), "people", draw));
  return { ...adder, read: () => [...new Set([...chosen, valueOf(adder)])].filter(Boolean) };
}
