// One change for many links.

/** @import { Field } from "./field.js" */
import { account } from "../account.js";
import { editLinks } from "../api/bulk.js";
import { mayHandOver } from "../api/teams.js";
import { fill, h } from "../dom.js";
import { audienceField } from "./audience-field.js";
import { bulkDialog } from "./bulk-preview.js";
import { field, input, select, VERBATIM } from "./field.js";
import { valueOf } from "./form.js";
import { receiverField } from "./handover.js";
import { timeField } from "./time-field.js";

/** `change` is falsy until the fields are filled in. @typedef {{label: string, fields: Field[], change: () => object | string | false}} Kind */

/**
 * @param {object} which `codes` or `filter`.
 * @param {() => void} onDone
 */
export function openBulkEditor(which, onDone) {
  const kinds = kindsOfChange();
  const choice = field("What to do", select("change", kinds.map(({ label }) => [label, label]), ""), { look: "wide" });
  const chosen = () => /** @type {Kind} */ (kinds.find(({ label }) => label === choice.control.value));
  const details = h("div", { class: "field-grid" });
  const showDetails = () => fill(details, ...chosen().fields.map(({ element }) => element));
  choice.control.addEventListener("input", showDetails);
  showDetails();

  function plan() {
    const change = chosen().change();
    return Boolean(change) && { run: editLinks({ ...which, change }), verb: choice.control.value === "Delete" ? "Delete" : "Change" };
  }

  const choices = h("div", {}, h("div", { class: "field-grid" }, choice.element), details);
  choices.addEventListener("input", bulkDialog({ title: "Change many links", choices, plan, onDone }));
}

/** @returns {Kind[]} */
function kindsOfChange() {
  const { admin, owner, signInUrl } = account.me;
  const [from, to] = [field("Replace", input("from", VERBATIM)), field("With", input("to", VERBATIM))];
  const tags = field("Tags", input("tags"), { hint: "With commas between." });
  const end = timeField("Expiry", "expiresAt");
  const audience = audienceField("Who may open them", "signedIn", "Others are asked to sign in.");
  const receiver = receiverField("New owner", "owner", owner);
  const tagList = () => valueOf(tags).split(",").map((tag) => tag.trim()).filter(Boolean);
  /** @type {(label: string, change: object) => Kind} */
  const plain = (label, change) => ({ label, fields: [], change: () => change });
  /** @type {(Kind | false)[]} */
  const all = [
    { label: "Replace text in their destinations", fields: [from, to], change: () => valueOf(from) && { replaceInUrl: { from: valueOf(from), to: valueOf(to) } } },
    { label: "Add tags", fields: [tags], change: () => tagList().length > 0 && { addTags: tagList() } },
    { label: "Remove tags", fields: [tags], change: () => tagList().length > 0 && { removeTags: tagList() } },
    { label: "Set an expiry", fields: [end], change: () => Boolean(end.peek()) && { expiresAt: end.peek() } },
    plain("Remove their expiry", { expiresAt: null }),
    Boolean(signInUrl) && { label: "Choose who may open them", fields: [audience], change: () => ({ audience: valueOf(audience) }) },
    // From an admin, `disabled` alone would block them.
    !admin && plain("Disable", { disabled: true }),
    !admin && plain("Enable", { disabled: false }),
    admin && plain("Block", { blocked: true }),
    admin && plain("Unblock", { blocked: false }),
    admin && plain("Unblock and enable", { disabled: false }),
    mayHandOver(owner) && { label: "Hand over", fields: [receiver], change: () => valueOf(receiver) && { owner: valueOf(receiver) } },
    plain("Delete", { delete: true }),
  ];
  return all.flatMap((kind) => kind || []);
}
