// Every webhook for an admin, and the team's for a manager.

/** @import { Webhook } from "../types.js" */
import { account } from "../account.js";
import { editWebhook, listWebhooks } from "../api/webhooks.js";
import { button, iconButton } from "../components/button.js";
import { announce, clipped, liveList, plainRow } from "../components/live-list.js";
import { empty } from "../components/states.js";
import { confirmSecretRotation, confirmWebhookRemoval, openDeliveries, openRefused, openWebhookEditor } from "../components/webhook-dialogs.js";
import { h } from "../dom.js";
import { count, dateAndTime, number } from "../format.js";
import { actorName, ownerName } from "../names.js";
import { perform } from "../requests.js";

export function screen() {
  const list = liveList({
    label: "Webhooks",
    read: async () => (await listWebhooks()).filter(({ owner }) => account.me.admin || owner === account.me.owner),
    row: webhookRow,
    below: (webhooks) => !webhooks.length && empty("leadsTo", "No webhooks yet", "A webhook tells another system when links are made, changed or clicked."),
  });
  const content = h("div", {},
    h("div", { class: "heading" },
      h("h1", {}, "Webhooks"),
      button("New webhook", { class: "button primary", onclick: () => openWebhookEditor() }, "plus"),
    ),
    list.element,
  );
  return { title: "Webhooks", content, ready: list.load() };
}

/** @param {Webhook} webhook */
function webhookRow(webhook) {
  const { id, url, owner, disabled, disabledReason, failingSince, pausedUntil, oldSecretUntil, waiting, refused } = webhook;
  const flip = () => editWebhook(id, { disabled: !disabled }).then(() => announce(`Switched the webhook ${disabled ? "on" : "off"}`));
  const toggle = iconButton(disabled ? "Switch on" : "Switch off", url, { onclick: () => perform(toggle, "Switching a webhook", flip) }, disabled ? "play" : "pause");
  const row = plainRow(
    [clipped(url), disabled ? h("span", { class: "badge warning" }, "Off") : failingSince && h("span", { class: "badge danger" }, "Failing")],
    [
      disabledReason ? h("span", {}, disabledReason) : failingSince && h("span", {}, `Since ${dateAndTime(failingSince)}, with ${number(waiting)} waiting`),
      !disabled && pausedUntil && h("span", {}, `The receiver asked for a pause until ${dateAndTime(pausedUntil)}`),
      oldSecretUntil && h("span", {}, `The old secret signs too until ${dateAndTime(oldSecretUntil)}`),
      clipped(webhook.events.join(", ")),
      account.me.admin && clipped(owner ? `For ${ownerName(owner)}` : "For all owners"),
      clipped(`Added by ${actorName(webhook.createdBy)}`),
    ],
    refused > 0 && button(count(refused, "refused event"), { onclick: () => openRefused(webhook) }),
    iconButton("Deliveries to", url, { onclick: () => openDeliveries(webhook) }, "bars"),
    iconButton("Edit", url, { onclick: () => openWebhookEditor(webhook) }, "edit"),
    iconButton("Rotate the secret of", url, { onclick: () => confirmSecretRotation(webhook) }, "key"),
    toggle,
    iconButton("Delete", url, { onclick: () => confirmWebhookRemoval(webhook) }, "trash"),
  );
  // On a phone, the buttons go below the text.
  row.classList.remove("plain-row");
  return row;
}
