// One change for many links. It shows what would change, and then asks once.

/** @import { BulkResult } from "../types.js" */
/** @import { Field } from "./field.js" */
import { account } from "../account.js";
import { editLinks } from "../api/links.js";
import { fill, h } from "../dom.js";
import { explain } from "../explain.js";
import { count, number, shortName } from "../format.js";
import { latest } from "../requests.js";
import { notify } from "../views.js";
import { audienceField } from "./audience-field.js";
import { changeList } from "./changes.js";
import { formDialog } from "./dialog.js";
import { field, input, select, VERBATIM } from "./field.js";
import { mayHandOver, receiverField } from "./handover.js";
import { afterTyping } from "./list-filters.js";
import { timeField } from "./time-field.js";
import { alertToast, toast } from "./toast.js";

/** `change` is falsy until the fields are filled in. @typedef {{label: string, fields: Field[], change: () => object | string | false}} Kind */

const SHOWN = 5;

/**
 * @param {object} which `codes` or `filter`.
 * @param {() => void} onDone
 */
export function openBulkEditor(which, onDone) {
  const kinds = kindsOfChange();
  const choice = field("What to do", select("change", kinds.map(({ label }) => [label, label]), ""), { look: "wide" });
  const chosen = () => /** @type {Kind} */ (kinds.find(({ label }) => label === choice.control.value));
  const details = h("div", { class: "field-grid" });
  const preview = h("div", { class: "preview", role: "status" });
  const showLatest = latest(show, (error) => fill(preview, h("p", { class: "error" }, explain(error))));
  const readSoon = afterTyping(() => preview.isConnected && chosen().change() && showLatest(editLinks({ ...which, change: chosen().change() }, true)));

  /** Only what the preview shows can be confirmed. */
  function startOver() {
    showLatest(new Promise(() => {}));
    confirm.disabled = true;
    fill(confirm, "Apply");
    if (details.firstChild !== chosen().fields[0]?.element) fill(details, ...chosen().fields.map(({ element }) => element));
    fill(preview, h("p", { class: "hint" }, chosen().change() ? "Looking at what would change…" : "Fill this in to see what would change."));
    readSoon();
  }

  /** @param {BulkResult} result */
  function show({ matched, changed, failed, examples, failures }) {
    confirm.disabled = !changed;
    fill(confirm, `${choice.control.value === "Delete" ? "Delete" : "Change"} ${count(changed, "link")}`);
    fill(preview,
      h("p", {}, h("strong", {}, `${number(changed)} of ${count(matched, "link")} would change.`), changed > SHOWN && " These are the first:"),
      h("ul", {}, ...examples.slice(0, SHOWN).map((it) => h("li", {}, shortName(it), changeList(it.changes)))),
      failed > 0 && h("p", { class: "notice" }, `${number(failed)} cannot be changed, and will be left as they are.`),
      h("ul", {}, ...failures.slice(0, SHOWN).map((it) => h("li", {}, `${shortName(it)}: ${it.problem.detail}`))),
    );
  }

  const { confirm } = formDialog({
    title: "Change many links",
    subject: "Changing many links",
    body: [h("div", { oninput: startOver }, h("div", { class: "field-grid" }, choice.element), details), preview],
    action: "Apply",
    look: "danger",
    // After a failure some may be changed already, so the preview is no longer true.
    submit: () => editLinks({ ...which, change: chosen().change() }, false).catch((error) => Promise.reject(error).finally(startOver)).finally(() => notify("stale")),
    done({ changed, failed, failures: [first] }) {
      if (first) alertToast(`Changed ${count(changed, "link")}, and ${number(failed)} failed. ${shortName(first)}: ${first.problem.detail}`);
      else toast(`Changed ${count(changed, "link")}`);
      onDone();
    },
  });
  startOver();
}

/** @returns {Kind[]} */
function kindsOfChange() {
  const { admin, owner, signInUrl } = account.me;
  const [from, to] = [field("Replace", input("from", VERBATIM)), field("With", input("to", VERBATIM))];
  const tags = field("Tags", input("tags"), { hint: "With commas between." });
  const end = timeField("Expiry", "expiresAt");
  const audience = audienceField("Who may open them", "signedIn", "Others are asked to sign in.");
  const receiver = receiverField("New owner", "owner", owner);
  /** @param {Field} it */
  const text = (it) => it.control.value.trim();
  const tagList = () => text(tags).split(",").map((tag) => tag.trim()).filter(Boolean);
  /** @type {(label: string, change: object) => Kind} */
  const plain = (label, change) => ({ label, fields: [], change: () => change });
  /** @type {(Kind | false)[]} */
  const all = [
    { label: "Replace text in their destinations", fields: [from, to], change: () => text(from) && { replaceInUrl: { from: text(from), to: text(to) } } },
    { label: "Add tags", fields: [tags], change: () => tagList().length > 0 && { addTags: tagList() } },
    { label: "Remove tags", fields: [tags], change: () => tagList().length > 0 && { removeTags: tagList() } },
    { label: "Set an expiry", fields: [end], change: () => Boolean(end.peek()) && { expiresAt: end.peek() } },
    plain("Remove their expiry", { expiresAt: null }),
    Boolean(signInUrl) && { label: "Choose who may open them", fields: [audience], change: () => ({ audience: text(audience) }) },
    // From an admin, `disabled` alone would block them.
    !admin && plain("Disable", { disabled: true }),
    !admin && plain("Enable", { disabled: false }),
    admin && plain("Block", { blocked: true }),
    admin && plain("Unblock", { blocked: false }),
    admin && plain("Unblock and enable", { disabled: false }),
    mayHandOver(owner) && { label: "Hand over", fields: [receiver], change: () => text(receiver) && { owner: text(receiver) } },
    plain("Delete", { delete: true }),
  ];
  return all.flatMap((kind) => kind || []);
}
