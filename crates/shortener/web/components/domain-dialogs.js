// Adding, changing and removing a domain.

/** @import { Domain } from "../types.js" */
import { addDomain, editDomain, isDefault, removeDomain } from "../api/domains.js";
import { h } from "../dom.js";
import { appFileFields } from "./app-file-fields.js";
import { audienceField } from "./audience-field.js";
import { formDialog } from "./dialog.js";
import { field, input, VERBATIM } from "./field.js";
import { changes, required } from "./form.js";
import { ownersField } from "./owner-field.js";
import { qrStyleFields } from "./qr-style-fields.js";
import { readTags, writeTags } from "./tag-field.js";
import { toast } from "./toast.js";
import { visitorPageFields } from "./visitor-page-fields.js";

/** @param {Domain} [domain] Without one, a domain is added. */
export function openDomainEditor(domain) {
  /** @type {(label: string, name: string, value: string | null | undefined, hint: string, subject?: string) => ReturnType<typeof field>} */
  const text = (label, name, value, hint, subject) => field(label, input(name, { ...VERBATIM, value }), { hint, subject });
  const host = text("Host", "host", "", "Such as go.example.com. Point it at this service in DNS.");
  const others = text("Other hosts", "otherHosts", writeTags(domain?.otherHosts ?? []), "They lead to the same links. Part them by commas.", "Other hosts:");
  const owners = ownersField("Owners", "owners", domain?.owners ?? [], "Who may make links here. With none chosen, everyone may.");
  // Those of the default domain are the operator's settings.
  const urls = domain && isDefault(domain) ? [] : [
    text("Home page", "homeUrl", domain?.homeUrl, "Where the bare host leads."),
    text("Page for unknown links", "notFoundUrl", domain?.notFoundUrl, "{path} stands for what was asked for."),
    text("Page for ended links", "goneUrl", domain?.goneUrl, "For expired, disabled and deleted ones."),
  ];
  const audience = audienceField("Who may open its links", domain?.audience ?? "public", "This holds for its old links too.");
  const fields = [...(domain ? [] : [host]), others, owners, audience, ...urls];
  const [pages, style, files] = [visitorPageFields(domain?.visitorPages), qrStyleFields(domain?.qrStyle), appFileFields(domain)];
  const readNow = () => ({
    ...files.read(),
    audience: audience.control.value,
    otherHosts: readTags(others.control.value),
    owners: owners.read().length ? owners.read() : null,
    ...Object.fromEntries(urls.map(({ control }) => [control.name, control.value.trim() || null])),
  });
  const before = { ...readNow(), qrStyle: domain?.qrStyle ?? null, visitorPages: domain?.visitorPages ?? null };
  const read = async () => ({ ...readNow(), qrStyle: await style.read(), visitorPages: await pages.read() });
  formDialog({
    title: domain ? `Edit ${domain.host}` : "New domain",
    subject: domain ? `Saving ${domain.host}` : "Adding a domain",
    body: [h("div", { class: "field-grid" }, ...[...fields, pages, style, files].map(({ element }) => element))],
    fields: [...fields, ...pages.fields, ...style.fields, ...files.fields],
    action: domain ? "Save" : "Add domain",
    submit: async () =>
      domain ? editDomain(domain.host, changes(before, await read())) : addDomain({ host: required(host, "Give the host’s name."), ...(await read()) }),
    done: (saved) => toast(`${domain ? "Saved" : "Added"} ${saved.host}`),
  });
}

/** @param {Domain} domain */
export function confirmRemoval({ host }) {
  formDialog({
    title: "Remove this domain?",
    subject: `Removing ${host}`,
    body: [h("p", {}, "Visitors to ", h("strong", {}, host), " will find no link there. Its links must be deleted first.")],
    action: "Remove domain",
    look: "danger",
    submit: () => removeDomain(host),
    done: () => toast(`Removed ${host}`),
  });
}
