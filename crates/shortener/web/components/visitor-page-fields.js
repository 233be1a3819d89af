// The look of the pages that a domain's visitors see.

/** @import { Domain } from "../types.js" */
import { h } from "../dom.js";
import { field, folded, input, VERBATIM } from "./field.js";
import { valueOf } from "./form.js";
import { logoField } from "./logo-field.js";

/** @param {Domain["visitorPages"]} [first] */
export function visitorPageFields(first) {
  const name = field("Name on the pages", input("visitorPages.name", { value: first?.name }), { hint: "Such as your company’s.", subject: "The name" });
  const color = field("Colour of the button", input("visitorPages.color", { ...VERBATIM, value: first?.color, placeholder: "#1a237e" }), { hint: "In hex.", subject: "That" });
  const contact = field("Address for reporting abuse", input("visitorPages.abuseContact", { ...VERBATIM, value: first?.abuseContact }), {
    hint: "An email address, or a web page.",
    subject: "That",
    look: "wide",
  });
  const logo = logoField("Logo on the pages", "visitorPages.logo", first?.logo ?? null, ["Any image. It is scaled down.", "The pages have a logo. Choose a file to replace it."]);
  const fields = [name, color, contact, logo];
  const hint = h("p", { class: "hint wide" }, "Visitors see these pages when a link asks for a password, has ended or does not exist. Each comes in the visitor’s language.");
  return {
    fields,
    element: folded("Pages for visitors", h("div", { class: "field-grid" }, hint, ...fields.map(({ element }) => element))),
    async read() {
      // In the order in which the API gives them.
      const look = { name: valueOf(name) || null, logo: await logo.read(), color: valueOf(color) || null, abuseContact: valueOf(contact) || null };
      return Object.values(look).some(Boolean) ? look : null;
    },
  };
}
