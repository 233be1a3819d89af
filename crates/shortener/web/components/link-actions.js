// Editing, disabling and deleting a link.

/** @import { Link } from "../types.js" */
import { account } from "../account.js";
import { deleteLink, editLink } from "../api.js";
import { h } from "../dom.js";
import { explain, shortName } from "../format.js";
import { button, iconButton } from "./button.js";
import { formDialog } from "./dialog.js";
import { field, input, VERBATIM } from "./field.js";
import { changes, required } from "./form.js";
import { linkOptions } from "./link-options.js";
import { toast } from "./toast.js";

/**
 * @param {Link} link
 * @param {{onChanged: (link: Link) => void, onDeleted: () => void, compact?: boolean}} use
 */
export function linkActions(link, { onChanged, onDeleted, compact }) {
  /** @type {(control: string, label: string, picture: import("./icon.js").IconName, onclick: () => void) => HTMLElement} */
  const action = (control, label, picture, onclick) => {
    const attributes = { "data-control": control, onclick };
    return compact ? iconButton(label, link.code, attributes, picture) : button(label, attributes, picture);
  };
  const toggle = link.disabled
    ? action("toggle", "Enable", "play", () => enable(link, onChanged))
    : action("toggle", "Disable", "pause", () => confirmDisable(link, onChanged));
  toggle.toggleAttribute("disabled", link.blocked && !account.me.admin);
  return [
    action("edit", "Edit", "edit", () => openEditor(link, onChanged)),
    toggle,
    action("delete", "Delete", "trash", () => confirmDelete(link, onDeleted)),
  ];
}

/**
 * @param {Link} link
 * @param {() => void} onDeleted
 */
export function confirmDelete(link, onDeleted) {
  formDialog({
    title: "Delete this link?",
    body: [warning(link, " will stop working for everyone, and so will its QR code. This cannot be undone.")],
    action: "Delete link",
    look: "danger",
    submit: () => deleteLink(link.code),
    done() {
      toast(`Deleted ${link.code}`);
      onDeleted();
    },
  });
}

/**
 * @param {Link} link
 * @param {(link: Link) => void} onChanged
 */
function openEditor(link, onChanged) {
  const control = input("longUrl", { ...VERBATIM, inputmode: "url", value: link.longUrl });
  const target = field("Destination", control, { look: "wide" });
  const options = linkOptions(link);
  formDialog({
    title: `Edit ${link.code}`,
    body: [h("div", { class: "field-grid" }, target.element, ...options.elements)],
    fields: [target, ...options.fields],
    action: "Save",
    submit() {
      const longUrl = required(target, "Give the URL that this link leads to.");
      return editLink(link.code, { ...changes(link, { longUrl }), ...options.changed() });
    },
    done: announce("Saved", onChanged),
  });
}

/**
 * @param {Link} link
 * @param {(link: Link) => void} onChanged
 */
function confirmDisable(link, onChanged) {
  const until = account.me.admin ? "an admin enables" : "you enable";
  formDialog({
    title: "Disable this link?",
    body: [warning(link, ` will stop working until ${until} it again. Its statistics stay.`)],
    action: "Disable link",
    submit: () => editLink(link.code, { disabled: true }),
    done: announce("Disabled", onChanged),
  });
}

/**
 * @param {Link} link
 * @param {(link: Link) => void} onChanged
 */
function enable(link, onChanged) {
  editLink(link.code, { disabled: false }).then(announce("Enabled", onChanged), (error) => toast(explain(error)));
}

/** @type {(verb: string, onChanged: (link: Link) => void) => (link: Link) => void} */
const announce = (verb, onChanged) => (link) => {
  toast(`${verb} ${link.code}`);
  onChanged(link);
};

/** @type {(link: Link, consequence: string) => HTMLElement} */
const warning = (link, consequence) => h("p", {}, h("strong", {}, shortName(link)), consequence);
