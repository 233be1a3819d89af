// A choice among the domains, which is there only where there is more than one.

import { account } from "../account.js";
import { fill } from "../dom.js";
import { view } from "../views.js";
import { field, options, select } from "./field.js";

/**
 * @param {(defaultHost: string) => [value: string, label: string][]} firstChoices
 * @param {{chosen?: string, look?: string}} [more]
 */
export function domainField(firstChoices, { chosen = "", look } = {}) {
  const control = select("domain", [[chosen, chosen]], chosen);
  const made = field("Domain", control, { look });
  view(made.element, "account", () => {
    const choices = new Map(firstChoices(new URL(account.me.publicUrl).host));
    // One that was chosen stays, so that a link never goes to another domain unasked.
    for (const host of [...account.me.domains, control.value]) if (host && !choices.has(host)) choices.set(host, host);
    fill(control, ...options([...choices], control.value));
    made.element.hidden = !account.me.domains.length && !control.value;
  });
  return made;
}
