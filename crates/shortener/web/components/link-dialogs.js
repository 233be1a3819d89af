// Editing, renaming, handing over, disabling, blocking, deleting, releasing and erasing a link. Each acts only on the version that the user has seen.

/** @import { Child } from "../dom.js" */
/** @import { HistoryEvent, Link } from "../types.js" */
/** @import { Field } from "./field.js" */
import { account } from "../account.js";
import { deleteLink, editLink, eraseLink, eraseName, getLink, releaseName, renameLink, restoreLink, undoEvent } from "../api/links.js";
import { fill, h } from "../dom.js";
import { shortName } from "../format.js";
import { Conflict, isProblem, Problem } from "../http.js";
import { isManaged } from "../known.js";
import { ownerName } from "../names.js";
import { refOf } from "../refs.js";
import { afterDoing, perform } from "../requests.js";
import { notify } from "../views.js";
import { button } from "./button.js";
import { changeList, stepsBack } from "./changes.js";
import { formDialog } from "./dialog.js";
import { checkbox, field, input, VERBATIM } from "./field.js";
import { changes, required } from "./form.js";
import { receiverField } from "./handover.js";
import { linkOptions } from "./link-options.js";
import { ruleTest } from "./rule-test.js";
import { toast } from "./toast.js";
import { urlField } from "./url-field.js";

const ERASED = "loses its destinations, title, tags, clicks and history. Only its name stays, held. This cannot be undone.";

/**
 * @param {Link} link
 * @param {{atRules?: boolean}} [start]
 */
export function openEditor(link, { atRules } = {}) {
  const target = urlField("Destination", { value: link.longUrl }, { look: "wide" });
  const test = ruleTest(link, () => draft());
  const options = linkOptions(target, link, test.element);
  const body = h("div", { class: "field-grid", oninput: test.update }, target.element, ...options.elements);
  const rules = options.routing.element;
  rules.addEventListener("toggle", test.update);

  /** @returns {Record<string, unknown>} */
  const draft = () => ({ ...options.changed(), longUrl: options.withCampaign(target.control.value), expiresAt: undefined, password: undefined });

  linkDialog(link, {
    title: `Edit ${refOf(link)}`,
    words: ["Save", "Saving", "Saved"],
    body: [body],
    fields: [target, ...options.fields],
    submit(seen) {
      const longUrl = options.withCampaign(target.read("Give the URL that this link leads to."));
      return editLink(seen, { ...changes(seen, { longUrl }), ...options.changed() });
    },
    rebase(now, seen) {
      if (target.control.value.trim() === seen.longUrl) target.control.value = now.longUrl;
      options.rebase(now);
      test.update();
    },
  });
  if (atRules) {
    rules.open = true;
    rules.querySelector("summary")?.focus();
    rules.scrollIntoView();
  }
}

/** @param {Link} link */
export function openRename(link) {
  const alias = field("New name", input("alias", VERBATIM), { subject: "The name" });
  const { body, rebase } = warning(link, "keeps working, and so does its QR code. All of its names share one set of clicks.");
  linkDialog(link, {
    title: "Rename this link",
    words: ["Rename", "Renaming", "Renamed"],
    body: [...body, alias.element],
    fields: [alias],
    rebase,
    submit: (seen) => renameLink(seen, required(alias, "Give the new name.")),
  });
}

/** @param {Link} link */
export function openHandover(link) {
  const to = receiverField("New owner", "owner", link.owner);
  const { body, rebase } = warning(link, "goes to the new owner with its clicks, and goes on working.");
  linkDialog(link, {
    title: "Hand this link over?",
    words: ["Hand over", "Handing over", "Handed over"],
    body: [...body, to.element],
    fields: [to],
    rebase,
    submit: (seen) => editLink(seen, { owner: required(to, "Say who gets it.") }),
  });
}

/**
 * @param {Link} link
 * @param {HistoryEvent} event
 */
export function confirmPutBack(link, event) {
  const { body, rebase } = warning(link, "gets back what it had before this change:");
  const list = h("div");
  /** @param {Link} now */
  function show(now) {
    rebase(now);
    fill(list, changeList(stepsBack(now, event)), event.changes.password?.from !== null && "password" in event.changes && h("p", { class: "notice" }, "Its earlier password cannot be brought back."));
  }
  show(link);
  linkDialog(link, { title: "Put this back?", words: ["Put back", "Changing", "Put back the change to"], body: [...body, list], rebase: show, submit: (seen) => undoEvent(seen, event.id) });
}

/** @param {Link} link */
export function confirmDisable(link) {
  const who = isAnothers(link) ? "its owner or an admin enables" : "you enable";
  linkDialog(link, {
    title: "Disable this link?",
    words: ["Disable link", "Disabling", "Disabled"],
    ...warning(link, `will stop working until ${who} it again. Its statistics stay.`),
    // Without `blocked`, an admin's request would block it.
    submit: (seen) => editLink(seen, { disabled: true, blocked: seen.blocked }),
  });
}

/** @param {Link} link */
export function confirmBlock(link) {
  linkDialog(link, {
    title: "Block this link?",
    words: ["Block link", "Blocking", "Blocked"],
    look: "danger",
    ...warning(link, "will not work until an admin unblocks it. Its owner cannot enable it, or use its name again."),
    submit: (seen) => editLink(seen, { blocked: true }),
  });
}

/**
 * @param {Link} link
 * @param {() => void} [onDeleted]
 */
export function confirmDelete(link, onDeleted) {
  const { body, rebase } = warning(link, "will stop working for everyone, and so will its QR code.");
  const block = checkbox("Block it too", "Otherwise its owner can restore it, or use its name again.");
  linkDialog(link, {
    title: "Delete this link?",
    words: ["Delete link", "Deleting", "Deleted"],
    look: "danger",
    body: [...body, isAnothers(link) && !link.blocked && block.element],
    rebase,
    // The block comes first, so that the owner never has a moment in which to take the name again.
    submit: async (seen) => (block.control.checked ? afterDoing("It was blocked.", deleteLink(await editLink(seen, { blocked: true }))) : deleteLink(seen)),
    done(deleted) {
      onDeleted?.();
      const undo = button("Undo", { onclick: () => perform(undo, `Restoring ${refOf(link)}`, () => restore(deleted)) });
      return undo;
    },
  });
}

/** @param {Link} link */
export function confirmRelease(link) {
  linkDialog(link, {
    title: "Release this name?",
    words: ["Release name", "Releasing", "Released"],
    look: "danger",
    ...warning(link, "goes for good, with its clicks. Anyone can then take its name, so wherever it is printed it may lead to their page."),
    submit: releaseName,
  });
}

/** @param {Link} link */
export function confirmErase(link) {
  linkDialog(link, {
    title: "Erase this link?",
    words: ["Erase for good", "Erasing", "Erased"],
    look: "danger",
    ...warning(link, `ends, and ${ERASED}`),
    submit: eraseLink,
  });
}

/** For a link that was purged, whose events the history still has. @param {string} ref */
export function confirmEraseHistory(ref) {
  formDialog({
    title: "Erase what is left of this link?",
    subject: `Erasing ${ref}`,
    body: [h("p", {}, h("strong", {}, ref), ` ${ERASED}`)],
    action: "Erase for good",
    look: "danger",
    // A link that has taken the name meanwhile must not be erased unseen.
    submit: () => getLink(ref).then(refuseLiveLink, (error) => (isProblem(error, "gone", "not-found") ? eraseName(ref) : Promise.reject(error))),
    done: () => toast(`Erased ${ref}`),
  });
}

const refuseLiveLink = () => Promise.reject(new Problem("conflict", "This name has gone to a new link. Nothing was erased."));

/** @param {Link} deleted */
async function restore(deleted) {
  await restoreLink(deleted);
  toast(`Restored ${refOf(deleted)}`);
  notify("stale");
}

/**
 * If the link has changed, the dialog says how, and a second confirmation applies to the new version.
 * @param {Link} first
 * @param {object} parts
 * @param {string} parts.title
 * @param {[action: string, doing: string, done: string]} parts.words
 * @param {Child[]} parts.body
 * @param {Field[]} [parts.fields]
 * @param {string} [parts.look]
 * @param {(seen: Link) => Promise<Link>} parts.submit
 * @param {(now: Link, seen: Link) => void} parts.rebase
 * @param {(link: Link) => HTMLElement} [parts.done] Gives a button for the toast.
 */
function linkDialog(first, { words: [action, doing, did], submit, rebase, done, ...parts }) {
  let seen = first;
  const { confirm } = formDialog({
    ...parts,
    action,
    subject: `${doing} ${refOf(first)}`,
    async submit() {
      try {
        return await submit(seen);
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
        if (isManaged(error.now)) {
          rebase(error.now, seen);
          seen = error.now;
        } else confirm.disabled = true;
        throw error;
      }
    },
    done: (link) => toast(`${did} ${refOf(link)}`, done?.(link)),
  });
}

/**
 * @param {Link} first
 * @param {string} consequence
 */
function warning(first, consequence) {
  const element = h("div", { class: "warning-text" });
  /** @param {Link} link */
  function rebase(link) {
    const isPermanent = [301, 308].includes(link.redirectStatus) && link.state === "active";
    fill(element,
      h("p", {}, h("strong", {}, shortName(link)), ` ${consequence}`),
      isAnothers(link) && h("p", {}, link.owner ? `It belongs to ${ownerName(link.owner)}.` : "It was made without a key."),
      isPermanent && h("p", { class: "notice" }, "It is a permanent redirect, so browsers that have followed it may keep it for an hour."),
    );
  }
  rebase(first);
  return { body: [element], rebase };
}

/** @param {Link} link */
const isAnothers = (link) => account.me.admin && link.owner !== account.me.owner;
