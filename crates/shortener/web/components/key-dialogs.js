// Issuing, changing and revoking a key.

/** @import { Key } from "../types.js" */
import { editKey, issueKey, revokeKey } from "../api.js";
import { h } from "../dom.js";
import { button } from "./button.js";
import { copyButton } from "./copy-button.js";
import { formDialog, openDialog } from "./dialog.js";
import { checkbox, field, input, VERBATIM } from "./field.js";
import { changes, refusal, required } from "./form.js";

/** @param {(key: Key) => void} onIssued */
export function openIssuer(onIssued) {
  const owner = field("Owner", input("owner", VERBATIM), { hint: "An owner’s keys share their links." });
  const terms = keyTerms();
  const admin = checkbox("Admin", "May manage every link and every key.");
  const fields = [owner, ...terms.fields];
  formDialog({
    title: "New key",
    body: [h("div", { class: "field-grid" }, ...[...fields, admin].map(({ element }) => element))],
    fields,
    action: "Issue key",
    submit: () =>
      issueKey({ owner: required(owner, "Say who the key is for."), admin: admin.control.checked, ...terms.changed() }),
    done({ key: secret = "", ...key }) {
      onIssued(key);
      reveal(key.owner, secret);
    },
  });
}

/**
 * @param {Key} key
 * @param {(key: Key) => void} done
 */
export function openKeyEditor(key, done) {
  const terms = keyTerms(key);
  const topUp = field("Top-up", input("topUp", { inputmode: "numeric" }), { hint: "Links to add to the allowance, once." });
  const fields = [...terms.fields, topUp];
  formDialog({
    title: `Edit the key of ${key.owner}`,
    body: [h("div", { class: "field-grid" }, ...fields.map(({ element }) => element))],
    fields,
    action: "Save",
    submit() {
      const links = topUp.control.value.trim();
      if (!/^\d{0,9}$/.test(links)) throw refusal(topUp, "Give a whole number, such as 500.");
      return editKey(key.id, { ...terms.changed(), topUp: Number(links) || undefined });
    },
    done,
  });
}

/**
 * @param {Key} key
 * @param {() => void} done
 */
export function confirmRevoke(key, done) {
  const owner = h("strong", {}, key.owner);
  formDialog({
    title: "Revoke this key?",
    body: [h("p", {}, "This key of ", owner, " will stop working for good. The links that it made stay.")],
    action: "Revoke key",
    look: "danger",
    submit: () => revokeKey(key.id),
    done,
  });
}

/** @param {Key} [key] */
function keyTerms(key) {
  const fields = [
    field("Note", input("name", { value: key?.name }), { hint: "What the key is for." }),
    field("Rate limit", input("rateLimit", { ...VERBATIM, value: key?.rateLimit }), {
      hint: "Such as 100/s. Empty for the default.",
    }),
    field("Allowance", input("allowance", { ...VERBATIM, value: key?.allowance }), {
      hint: "Such as 1000/month. Empty for no cap.",
    }),
  ];
  const read = () => Object.fromEntries(fields.map(({ control }) => [control.name, control.value.trim() || null]));
  const before = read();
  return { fields, changed: () => changes(before, read()) };
}

/**
 * @param {string} owner
 * @param {string} secret
 */
function reveal(owner, secret) {
  const dialog = openDialog(`The key for ${owner}`,
    h("p", {}, "Copy it now. It is not stored, so it cannot be shown again."),
    h("code", { class: "secret" }, secret),
    h("div", { class: "dialog-buttons" },
      copyButton(secret, { primary: true }),
      button("Done", { onclick: () => dialog.close() }),
    ),
  );
}
