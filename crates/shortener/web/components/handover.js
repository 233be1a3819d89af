// Giving one link, or all of an owner's, to another owner.

import { account } from "../account.js";
import { receivers, transferLinks } from "../api/teams.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { ownerName } from "../names.js";
import { notify } from "../views.js";
import { formDialog } from "./dialog.js";
import { field, select } from "./field.js";
import { required } from "./form.js";
import { ownerField } from "./owner-field.js";
import { toast } from "./toast.js";

/**
 * A manager chooses among their teams. An admin may name any owner.
 * @param {string} label
 * @param {string} name
 * @param {string | null} from
 * @param {{hint?: string, blank?: string}} [more]
 */
export function receiverField(label, name, from, { hint, blank } = {}) {
  if (!account.me.admin) return field(label, select(name, receivers(from).map((owner) => [owner, ownerName(owner)]), ""), { hint });
  return ownerField(label, name, { hint, blank, except: () => [from] });
}

/**
 * @param {string} from
 * @param {string} [name] What to call that owner.
 */
export function openTransfer(from, name = ownerName(from)) {
  const to = receiverField("New owner", "to", from);
  formDialog({
    title: "Hand all links over?",
    subject: `Handing over the links of ${name}`,
    body: [h("p", {}, "Every link of ", h("strong", {}, name), " goes to the new owner, with its clicks. The links go on working. Members and keys stay."), to.element],
    fields: [to],
    action: "Hand over",
    look: "danger",
    submit: () => transferLinks(from, required(to, "Say who gets them.")),
    done(moved) {
      toast(`Handed over ${count(moved, "link")}`);
      notify("stale");
    },
  });
}
