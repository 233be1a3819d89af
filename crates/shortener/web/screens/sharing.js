// The reports that a team has shared, or for an admin all.

/** @import { SharedReport } from "../types.js" */
import { account } from "../account.js";
import { listSharedReports, revokeSharedReport } from "../api/reports.js";
import { iconButton } from "../components/button.js";
import { formDialog } from "../components/dialog.js";
import { announce, clipped, liveList, plainRow } from "../components/live-list.js";
import { empty } from "../components/states.js";
import { h } from "../dom.js";
import { dateAndTime } from "../format.js";
import { actorName, ownerName } from "../names.js";
import { refOf } from "../refs.js";

export function screen() {
  const list = liveList({
    label: "Shared reports",
    read: listSharedReports,
    row,
    below: (reports) => !reports.length && empty("bars", "No report is shared", "Open a link, or choose a tag under Clicks, and press Share."),
  });
  return { title: "Shared reports", content: h("div", {}, h("div", { class: "heading" }, h("h1", {}, "Shared reports")), list.element), ready: list.load() };
}

/** @param {SharedReport} report */
function row({ id, code, tag, domain, owner, createdBy, expiresAt, isPaused }) {
  const name = code ? refOf({ code, domain }) : `the tag ${tag}${domain ? ` on ${domain}` : ""}`;
  const onclick = () => formDialog({
    title: "Revoke this address?",
    subject: "Revoking the address",
    body: [h("p", {}, "It will no longer show the report on ", h("strong", {}, name), ".")],
    action: "Revoke",
    look: "danger",
    submit: () => revokeSharedReport(id),
    done: () => announce("Revoked the address"),
  });
  return plainRow(
    [clipped(`Report on ${name}`)],
    [isPaused && h("span", {}, "Paused: its link or its sharer’s rights are gone"), h("span", {}, `Until ${dateAndTime(expiresAt)}`), clipped(`Shared by ${actorName(createdBy)}`), account.me.admin && owner && clipped(`In ${ownerName(owner)}`)],
    iconButton("Revoke", `the report on ${name}`, { onclick }, "trash"),
  );
}
