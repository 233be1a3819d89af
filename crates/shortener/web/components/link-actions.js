// The buttons that change a link, wherever it is shown.

/** @import { Link } from "../types.js" */
/** @import { IconName } from "./icon.js" */
import { account, hasRole } from "../account.js";
import { claimLink, editLink, restoreLink } from "../api/links.js";
import { refOf } from "../refs.js";
import { tokenFor } from "../remembered.js";
import { perform } from "../requests.js";
import { button, iconButton } from "./button.js";
import { mayHandOver } from "./handover.js";
import { confirmBlock, confirmDelete, confirmDisable, confirmErase, confirmRelease, openEditor, openHandover, openRename } from "./link-dialogs.js";
import { toast } from "./toast.js";

/** A link with no owner is shown whole only to whoever may change it. @param {Link} link */
export const mayChange = ({ owner }) => !owner || hasRole("editor", owner);

/**
 * @param {Link} link
 * @param {{compact?: boolean, onDeleted?: () => void}} [use]
 */
export function linkActions(link, { compact, onDeleted } = {}) {
  const [ref, { blocked }] = [refOf(link), link];
  const { admin } = account.me;
  if (!mayChange(link)) return [];

  /** @type {(control: string, label: string, picture: IconName, onclick: () => void) => HTMLElement} */
  const action = (control, label, picture, onclick) => {
    const attributes = { "data-control": control, onclick };
    return compact ? iconButton(label, ref, attributes, picture) : button(label, attributes, picture);
  };
  /** @type {(control: string, words: [label: string, doing: string, done: string], picture: IconName, work: () => Promise<unknown>) => HTMLElement} */
  const atOnce = (control, [label, doing, done], picture, work) => {
    const element = action(control, label, picture, () =>
      perform(element, `${doing} ${ref}`, () => work().then(() => toast(`${done} ${ref}`))),
    );
    return element;
  };

  const block = admin && (blocked
    ? atOnce("block", ["Unblock", "Unblocking", "Unblocked"], "unblock", () => editLink(link, { blocked: false }))
    : action("block", "Block", "block", () => confirmBlock(link)));
  const hasEnded = link.state === "deleted" || link.state === "expired";
  const release = !compact && hasEnded && (admin || !blocked) && action("release", "Release name", "unblock", () => confirmRelease(link));
  const erase = !compact && hasRole("manager", link.owner) && (admin || !blocked) && action("erase", "Erase", "erase", () => confirmErase(link));
  if (link.state === "deleted") {
    return [atOnce("delete", ["Restore", "Restoring", "Restored"], "restore", () => restoreLink(link)), block, release, erase];
  }
  const toggle = link.disabled
    ? atOnce("toggle", ["Enable", "Enabling", "Enabled"], "play", () => editLink(link, { disabled: false }))
    : action("toggle", "Disable", "pause", () => confirmDisable(link));
  toggle.toggleAttribute("disabled", blocked);
  return [
    !link.owner && tokenFor(ref) && hasRole("editor") && atOnce("claim", ["Claim", "Claiming", "Claimed"], "person", () => claimLink(ref)),
    action("edit", "Edit", "edit", () => openEditor(link)),
    !compact && (admin || !blocked) && action("rename", "Rename", "link", () => openRename(link)),
    toggle,
    !compact && mayHandOver(link.owner) && action("owner", "Hand over", "person", () => openHandover(link)),
    block,
    release,
    action("delete", "Delete", "trash", () => confirmDelete(link, onDeleted)),
    erase,
  ];
}
