// The UTM builder. Its parameters are part of the link's URLs, and reach each of them.

/** @import { Link } from "../types.js" */
/** @import { Field } from "./field.js" */
import { h } from "../dom.js";
import { parameter, withParameter } from "../query.js";
import { field, folded, input, VERBATIM } from "./field.js";

/** @type {[name: string, label: string, example: string][]} */
const PARAMETERS = [
  ["utm_source", "Source", "newsletter"],
  ["utm_medium", "Medium", "email"],
  ["utm_campaign", "Campaign", "spring-sale"],
  ["utm_term", "Term", "running shoes"],
  ["utm_content", "Content", "top-banner"],
];

/**
 * @param {Field} target
 * @param {Link} [first]
 */
export function campaignFields({ control: url }, first) {
  /** The fields that only show what a pasted URL has, and so go with it. @type {Set<HTMLElement>} */
  const borrowed = new Set();
  let [saved, lastUrl] = [first, url.value];

  const fields = PARAMETERS.map(([name, label, example]) => {
    const { element, control } = field(label, input(name, { ...VERBATIM, value: parameter(url.value, name) }), { hint: `${name}, such as ${example}.` });
    control.addEventListener("input", () => {
      borrowed.delete(control);
      if (url.value.trim()) lastUrl = url.value = withParameter(url.value.trim(), name, control.value.trim());
    });
    return { element, control };
  });
  const hint = h("p", { class: "hint wide" }, "These are added to the destination, and to each rule, share and fallback that has none of its own.");
  const element = folded("Campaign (UTM)", h("div", { class: "field-grid" }, ...fields.map((it) => it.element), hint));

  url.addEventListener("input", (event) => {
    const isReplaced = (event instanceof InputEvent && /Paste|Drop/.test(event.inputType)) || url.value.split("?")[0] !== lastUrl.split("?")[0];
    for (const { control } of fields) {
      const value = parameter(url.value.trim(), control.name);
      if (value && value !== control.value) borrowed.add(control);
      const wasTakenOut = !isReplaced && parameter(lastUrl, control.name);
      if (value || wasTakenOut || borrowed.has(control)) control.value = value;
      // It will be added, and so must be seen.
      else if (control.value) element.open = true;
    }
    lastUrl = url.value;
  });

  return {
    element,

    /** A value of the URL's own stays. So does the lack of one in a URL that the link had, unless that field was changed. @param {string} address */
    addTo(address) {
      const isNew = !urlsOf(saved).includes(address);
      return fields.reduce((text, { control: { name, value } }) => {
        const [own, before] = [parameter(text, name), parameter(saved?.longUrl ?? "", name)];
        const isChanged = value.trim() !== before;
        const isMeant = own ? own === before && isChanged : isNew || isChanged;
        return isMeant && /^(?!mailto:|tel:)./i.test(text) ? withParameter(text, name, value.trim()) : text;
      }, address);
    },

    /** @param {Link} link */
    rebase(link) {
      for (const { control } of fields) {
        if (control.value === parameter(saved?.longUrl ?? "", control.name)) control.value = parameter(link.longUrl, control.name);
      }
      [saved, lastUrl] = [link, url.value];
    },
  };
}

/** @param {Link} [link] */
const urlsOf = (link) => (link ? [link.longUrl, link.fallbackUrl, ...[...link.rules, ...link.split].map(({ longUrl }) => longUrl)] : []);
