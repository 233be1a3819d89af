// Adding, changing and deleting a webhook, and its deliveries.

/** @import { Delivery, Webhook } from "../types.js" */
import { account } from "../account.js";
import { addWebhook, discardRefused, editWebhook, listDeliveries, listRefused, removeWebhook, resendRefused, rotateSecret, testWebhook } from "../api/webhooks.js";
import { h } from "../dom.js";
import { dateAndTime } from "../format.js";
import { Problem } from "../http.js";
import { perform } from "../requests.js";
import { notify } from "../views.js";
import { button } from "./button.js";
import { formDialog, openDialog } from "./dialog.js";
import { checkbox, field, input, VERBATIM } from "./field.js";
import { changes, form, required, submitButton, valueOf } from "./form.js";
import { receiverField } from "./handover.js";
import { announce, clipped, liveList, plainRow } from "./live-list.js";
import { revealSecret } from "./secret.js";

const VERBS = ["created", "updated", "deleted"];
/** @param {string[]} things */
const typesOf = (...things) => things.flatMap((thing) => VERBS.map((verb) => `${thing}.${verb}`));
const OF_A_TEAM = [...typesOf("link"), "link.restored", "link.released", "link.erased", "link.clicked", ...typesOf("key", "member", "webhook"), "report.shared", "report.revoked"];
const OF_ALL = [...OF_A_TEAM, ...typesOf("domain", "block"), "person.removed", "person.restored", "person.erased"];

/** @param {Webhook} [webhook] Without one, it adds one. */
export function openWebhookEditor(webhook) {
  const { admin } = account.me;
  const url = field("Address", input("url", { ...VERBATIM, type: "url", value: webhook?.url }), { look: "wide", hint: "Where Linklet posts each event." });
  const owner = admin && !webhook && receiverField("Owner", "owner", null, { hint: "Whose events it gets.", blank: "All owners" });
  const chosen = webhook?.events ?? typesOf("link");
  const types = [...new Set([...(admin && !webhook?.owner ? OF_ALL : OF_A_TEAM), ...chosen])];
  const boxes = types.map((type) => checkbox(type, "", chosen.includes(type)));

  function read() {
    const events = types.filter((_, place) => boxes[place]?.control.checked).sort();
    if (!events.length) throw new Problem("invalid-input", "Choose at least one event.");
    return { url: required(url, "Give the receiver’s address."), events };
  }

  formDialog({
    title: webhook ? "Edit the webhook" : "New webhook",
    subject: "Saving a webhook",
    body: [
      h("div", { class: "field-grid" }, url.element, owner && owner.element),
      h("fieldset", { class: "event-types" }, h("legend", {}, "Events"), ...boxes.map(({ element }) => element)),
    ],
    fields: owner ? [url, owner] : [url],
    action: webhook ? "Save" : "Add webhook",
    async submit() {
      if (webhook) return void (await editWebhook(webhook.id, changes(webhook, read())));
      return (await addWebhook({ ...read(), owner: owner ? valueOf(owner) : undefined })).secret;
    },
    done(secret) {
      announce("Saved the webhook");
      if (secret) reveal(secret);
    },
  });
}

/** @param {string} secret */
const reveal = (secret) => revealSecret("The webhook’s secret", "The receiver checks each delivery’s signature with it. Copy it now; it is not shown again.", secret);

/** @param {Webhook} webhook */
export function confirmSecretRotation({ id, url }) {
  formDialog({
    title: "Rotate the secret?",
    subject: "Rotating a webhook’s secret",
    body: [h("p", { class: "warning-text" }, h("strong", {}, url), " gets a new secret. Both sign each delivery for 24 hours, so give the receiver the new one within that time.")],
    action: "Rotate secret",
    submit: async () => (await rotateSecret(id)).secret,
    done(secret) {
      announce("Rotated the secret");
      if (secret) reveal(secret);
    },
  });
}

/** @param {Webhook} webhook */
export function confirmWebhookRemoval({ id, url }) {
  formDialog({
    title: "Delete this webhook?",
    subject: "Deleting a webhook",
    body: [h("p", { class: "warning-text" }, h("strong", {}, url), " will get nothing more, and its secret is gone for good.")],
    action: "Delete webhook",
    look: "danger",
    submit: () => removeWebhook(id),
    done: () => announce("Deleted the webhook"),
  });
}

/** @param {Webhook} webhook */
export function openDeliveries({ id }) {
  const list = liveList({
    label: "Deliveries",
    read: () => listDeliveries(id),
    row: deliveryRow,
    below: (deliveries) => !deliveries.length && h("p", { class: "hint" }, "Nothing has been sent yet."),
  });
  const buttons = h("div", { class: "buttons heading" }, submitButton("Send a test"), button("Close", { onclick: () => dialog.close() }));
  const dialog = openDialog({ title: "Recent deliveries" },
    form({ subject: "Sending a test", fields: [], submit: () => testWebhook(id).then(() => notify("stale")) }, buttons),
    list.element,
  );
  list.load();
}

/** @param {Webhook} webhook */
export function openRefused({ id }) {
  const list = liveList({
    label: "Refused events",
    read: () => listRefused(id),
    row: ({ type, at, subject, status }) =>
      plainRow([clipped(type), h("span", { class: "badge danger" }, status ? `Answered ${status}` : "No answer")], [h("span", {}, dateAndTime(at)), clipped(subject)]),
    below: (events) => h("p", { class: "hint" }, events.length ? "These are the newest. Sending again and discarding apply to all refused events." : "No event is left."),
  });
  /** @type {(request: Promise<unknown>, news: string) => Promise<void>} */
  const finish = (request, news) =>
    request.then(() => {
      dialog.close();
      announce(news);
    });
  const discard = button("Discard", { onclick: () => perform(discard, "Discarding refused events", () => finish(discardRefused(id), "Discarded the refused events")) });
  const buttons = h("div", { class: "buttons heading" }, submitButton("Send again"), discard, button("Close", { onclick: () => dialog.close() }));
  const dialog = openDialog({ title: "Refused events" },
    form({ subject: "Sending refused events again", fields: [], submit: () => finish(resendRefused(id), "Sending the refused events again") }, buttons),
    list.element,
  );
  list.load();
}

/** @param {Delivery} delivery */
const deliveryRow = ({ type, at, attempt, ok, status, error, nextAttemptAt }) =>
  plainRow(
    [clipped(type), h("span", { class: ok ? "badge" : "badge danger" }, ok ? `Delivered, ${status}` : "Failed")],
    [
      h("span", {}, dateAndTime(at), attempt > 1 && `, attempt ${attempt}`),
      error && h("span", {}, error),
      nextAttemptAt && h("span", {}, `Next try ${dateAndTime(nextAttemptAt)}`),
    ],
  );
