// Issuing, changing and revoking a key.

/** @import { Key } from "../types.js" */
import { account, identify } from "../account.js";
import { editKey, issueKey, listKeys, revokeKey } from "../api/keys.js";
import { knownOwners } from "../api/teams.js";
import { h } from "../dom.js";
import { date } from "../format.js";
import { knownKeys } from "../known.js";
import { ownerName, ROLES } from "../names.js";
import { formDialog } from "./dialog.js";
import { checkbox, field, input, select, VERBATIM } from "./field.js";
import { changes, refusal, required } from "./form.js";
import { recoveryAdvice } from "./key-advice.js";
import { ownerField } from "./owner-field.js";
import { revealSecret } from "./secret.js";
import { timeField } from "./time-field.js";
import { toast } from "./toast.js";

const LAST_WAY_IN = "This is the last admin key. Issue another one before you revoke it.";

export function openIssuer() {
  const isAdmin = account.me.admin;
  const owner = ownerField("Owner", "owner", { hint: "An owner’s keys share their links." });
  const terms = keyTerms();
  const admin = checkbox("Admin", "May manage every link and every key.");
  const fields = [owner, ...terms.fields];
  const owners = [...knownOwners(), ...(knownKeys()?.items ?? []).map((key) => key.owner)];
  let warnedOf = "";

  function readOwner() {
    if (!isAdmin) return account.me.owner;
    const name = required(owner, "Say who the key is for.");
    const namesake = !owners.includes(name) && owners.find((other) => other.toLowerCase() === name.toLowerCase());
    if (!namesake || name === warnedOf) return name;
    warnedOf = name;
    throw refusal(owner, `There is an owner “${namesake}”, whose links “${name}” would not share. Use that name, or issue the key again to keep this one.`);
  }

  formDialog({
    title: isAdmin ? "New key" : `New key for ${ownerName(account.me.owner ?? "")}`,
    subject: "Issuing a key",
    body: [h("div", { class: "field-grid" }, ...(isAdmin ? [...fields, admin] : terms.fields).map(({ element }) => element))],
    fields: isAdmin ? fields : terms.fields,
    action: "Issue key",
    submit: async () => issueKey({ owner: readOwner(), admin: admin.control.checked, ...terms.changed() }),
    done: ({ key, secret }) => revealSecret(`The key for ${ownerName(key.owner)}`, "Copy it now. It is not stored, so it cannot be shown again.", secret),
  });
}

/** @param {Key} key */
export function openKeyEditor(key) {
  const terms = keyTerms(key);
  const topUp = field("Top-up", input("topUp", { inputmode: "numeric" }), { hint: "Links to add to the allowance, once." });
  const fields = [...terms.fields, topUp];
  formDialog({
    title: `Edit the key of ${ownerName(key.owner)}`,
    subject: `Saving the key of ${ownerName(key.owner)}`,
    body: [h("div", { class: "field-grid" }, ...fields.map(({ element }) => element))],
    fields,
    action: "Save",
    async submit() {
      const links = topUp.control.value.trim();
      if (!/^\d{0,9}$/.test(links)) throw refusal(topUp, "Give a whole number, such as 500.");
      await editKey(key.id, { ...terms.changed(), topUp: Number(links) || undefined });
    },
    done: () => announce("Saved", key),
  });
}

/** @param {Key} key */
export function confirmRevoke(key) {
  const isLast = isLastWayIn(key);
  const takesOthers = !key.admin && Boolean(key.rateLimit || key.allowance) && knownKeys()?.items.some(({ createdBy }) => createdBy?.id === key.id);
  const { confirm } = formDialog({
    title: "Revoke this key?",
    subject: `Revoking the key of ${ownerName(key.owner)}`,
    body: [
      h("p", {},
        key.admin ? "The admin key " : "The key ",
        key.name && h("strong", {}, `“${key.name}” `),
        "of ", h("strong", {}, ownerName(key.owner)), ", ", h("code", {}, key.id),
        `, issued ${date(key.createdAt)}, will stop working for good. The links that it made stay.`,
      ),
      isInUse(key) && h("p", { class: "notice" }, "You are signed in with this key."),
      takesOthers && h("p", { class: "notice" }, "The keys that it issued draw on its limits, and end with it."),
      isLast && h("p", { class: "notice" }, LAST_WAY_IN),
      key.admin && recoveryAdvice(),
    ],
    action: "Revoke key",
    look: "danger",
    async submit() {
      await revokeKey(key.id);
      if (takesOthers) listKeys().catch(() => {});
    },
    done: () => announce("Revoked", key),
  });
  confirm.disabled = isLast;
}

/** @param {Key} key */
export const isInUse = (key) => key.id === account.me.key?.id;

/** @param {Key} key */
function isLastWayIn(key) {
  const keys = knownKeys();
  return key.admin && !account.me.person && !keys?.adminKeyInSettings && !keys?.items.some(({ admin, id }) => admin && id !== key.id);
}

/**
 * @param {string} verb
 * @param {Key} key
 */
function announce(verb, key) {
  toast(`${verb} the key of ${ownerName(key.owner)}`);
  if (isInUse(key)) identify().catch(() => {});
}

/** @param {Key} [key] */
function keyTerms(key) {
  const texts = [
    field("Note", input("name", { value: key?.name }), { hint: "What the key is for." }),
    field("Role", select("role", ROLES, key?.role ?? "editor")),
    field("Rate limit", input("rateLimit", { ...VERBATIM, value: key?.rateLimit }), {
      hint: "Such as 100/s. Empty for the default.",
    }),
    field("Allowance", input("allowance", { ...VERBATIM, value: key?.allowance }), {
      hint: "Such as 1000/month. Empty for no cap.",
    }),
  ];
  const end = timeField("Expires", "expiresAt", "Empty for never.");
  end.write(key?.expiresAt);
  const domains = field("Domains", input("domains", { ...VERBATIM, value: key?.domains?.join(", ") }), { hint: "Hosts, with commas between. Empty for all." });
  const read = () => ({
    ...Object.fromEntries(texts.map(({ control }) => [control.name, control.value.trim() || null])),
    expiresAt: end.read(),
    domains: domains.control.value.match(/[^\s,;]+/g),
  });
  const before = read();
  return { fields: [...texts, end, domains], changed: () => changes(before, read()) };
}
