// The colours and the logo of a domain's QR codes.

/** @import { Domain } from "../types.js" */
/** @import { Field } from "./field.js" */
import { h } from "../dom.js";
import { field, folded, input, VERBATIM } from "./field.js";
import { logoField } from "./logo-field.js";

/** @type {(prefix: string, style: NonNullable<Domain["qrStyle"]>, hint: string) => [Field, Field]} */
export const colorFields = (prefix, { color, background }, hint) => [
  field("Colour", input(`${prefix}color`, { ...VERBATIM, value: color, placeholder: "#1a237e" }), { hint, subject: "The code" }),
  field("Background", input(`${prefix}background`, { ...VERBATIM, value: background, placeholder: "#ffffff" }), { hint }),
];

/** @param {Domain["qrStyle"]} [first] */
export function qrStyleFields(first) {
  const [color, background] = colorFields("qrStyle.", first ?? {}, "In hex. Empty for black on white.");
  const logo = logoField("Logo", "qrStyle.logo", first?.logo ?? null, ["Any image. It is scaled down, and put in the middle.", "The codes have a logo. Choose a file to replace it."]);
  return {
    fields: [color, background, logo],
    element: folded("QR codes", h("div", { class: "field-grid" }, color.element, background.element, logo.element)),
    async read() {
      const style = { color: color.control.value.trim() || null, background: background.control.value.trim() || null, logo: await logo.read() };
      return Object.values(style).some(Boolean) ? style : null;
    },
  };
}
