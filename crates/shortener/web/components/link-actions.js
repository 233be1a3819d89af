// The buttons that change a link, wherever it is shown.

/** @import { Link } from "../types.js" */
/** @import { IconName } from "./icon.js" */
import { account, hasRole } from "../account.js";
import { claimLink, editLink, restoreLink } from "../api/links.js";
import { mayHandOver } from "../api/teams.js";
import { refOf } from "../refs.js";
import { tokenFor } from "../remembered.js";
import { loaded, perform } from "../requests.js";
import { button, iconButton } from "./button.js";
import { menu } from "./menu.js";
import { toast } from "./toast.js";

/** A link with no owner is shown whole only to whoever may change it. @param {Link} link */
export const mayChange = ({ owner }) => !owner || hasRole("editor", owner);

/**
 * In a row they are icons, and only the common ones. Elsewhere the rare ones are in a menu.
 * @param {Link} link
 * @param {{compact?: boolean, onDeleted?: () => void}} [use]
 */
export function linkActions(link, { compact, onDeleted } = {}) {
  const [ref, { blocked }] = [refOf(link), link];
  const { admin } = account.me;
  if (!mayChange(link)) return [];

  /** @type {(control: string, words: [label: string, doing: string], picture: IconName, work: () => Promise<unknown>) => HTMLElement} */
  const action = (control, [label, doing], picture, work) => {
    const attributes = { "data-control": control, onclick: () => perform(element, `${doing} ${ref}`, work) };
    const element = compact ? iconButton(label, ref, attributes, picture) : button(label, attributes, picture);
    return element;
  };
  /** @type {(control: string, words: [label: string, doing: string, done: string], picture: IconName, work: () => Promise<unknown>) => HTMLElement} */
  const atOnce = (control, [label, doing, done], picture, work) => action(control, [label, doing], picture, () => work().then(() => toast(`${done} ${ref}`)));
  /** @type {(control: string, label: string, picture: IconName, open: (dialogs: typeof import("./link-dialogs.js")) => void) => HTMLElement} */
  const asking = (control, label, picture, open) => action(control, [label, "Changing"], picture, () => loaded(import("./link-dialogs.js")).then(open));

  const block = admin && (blocked
    ? atOnce("block", ["Unblock", "Unblocking", "Unblocked"], "unblock", () => editLink(link, { blocked: false }))
    : asking("block", "Block", "block", (it) => it.confirmBlock(link)));
  const isFree = !compact && (admin || !blocked);
  const release = isFree && ["deleted", "expired"].includes(link.state) && asking("release", "Release name", "unblock", (it) => it.confirmRelease(link));
  const erase = isFree && hasRole("manager", link.owner) && asking("erase", "Erase", "erase", (it) => it.confirmErase(link));
  if (link.state === "deleted") {
    return [atOnce("delete", ["Restore", "Restoring", "Restored"], "restore", () => restoreLink(link)), block, release, erase];
  }

  const toggle = link.disabled
    ? atOnce("toggle", ["Enable", "Enabling", "Enabled"], "play", () => editLink(link, { disabled: false }))
    : asking("toggle", "Disable", "pause", (it) => it.confirmDisable(link));
  toggle.toggleAttribute("disabled", blocked);
  const rare = [
    !compact && asking("rules", "Rules", "leadsTo", (it) => it.openEditor(link, { atRules: true })),
    isFree && asking("rename", "Rename", "link", (it) => it.openRename(link)),
    toggle,
    !compact && mayHandOver(link.owner) && asking("owner", "Hand over", "person", (it) => it.openHandover(link)),
    block,
    release,
    asking("delete", "Delete", "trash", (it) => it.confirmDelete(link, onDeleted)),
    erase,
  ];
  return [
    !link.owner && tokenFor(ref) && hasRole("editor") && atOnce("claim", ["Claim", "Claiming", "Claimed"], "person", () => claimLink(ref)),
    asking("edit", "Edit", "edit", (it) => it.openEditor(link)),
    ...(compact ? rare : [menu(rare)]),
  ];
}
