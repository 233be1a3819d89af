// The one large field, with the options folded beneath it.

/** @import { Link } from "../types.js" */
import { account } from "../account.js";
import { createLink } from "../api.js";
import { h } from "../dom.js";
import { withoutScheme } from "../format.js";
import { field, input, VERBATIM } from "./field.js";
import { form, required, submitButton } from "./form.js";
import { linkOptions } from "./link-options.js";

/** @param {(link: Link) => void} onCreated */
export function createForm(onCreated) {
  const look = { ...VERBATIM, inputmode: "url", placeholder: "Paste a long URL", "data-start": true };
  const target = field("Long URL", input("longUrl", look), {
    subject: "That",
    beside: submitButton("Shorten"),
    look: "large unlabelled",
  });
  const base = withoutScheme(account.me.publicUrl).replace(/\/?$/, "/");
  const alias = field("Alias", input("alias", VERBATIM), { hint: `Your own name after ${base}` });
  const options = linkOptions();
  const more = h("details", { class: "options" },
    h("summary", {}, "Options"),
    h("div", { class: "card field-grid" }, alias.element, ...options.elements),
  );
  const element = form([target, alias, ...options.fields], submit, target.element, more);

  async function submit() {
    const link = await createLink({
      longUrl: required(target, "Paste the URL that you want to shorten."),
      alias: alias.control.value.trim() || undefined,
      ...options.changed(),
    });
    element.reset();
    more.open = false;
    onCreated(link);
  }

  return element;
}
