// A choice among the domains, which is there only where there is more than one.

import { account } from "../account.js";
import { view } from "../views.js";
import { field, liveSelect } from "./field.js";

/**
 * One that was chosen stays, so that a link never goes to another domain unasked.
 * @param {(defaultHost: string) => [value: string, label: string][]} firstChoices
 * @param {{chosen?: string, look?: string}} [more]
 */
export function domainField(firstChoices, { chosen = "", look } = {}) {
  const others = () => account.me.domains.map((host) => /** @type {[string, string]} */ ([host, host]));
  const control = liveSelect("domain", chosen, () => [...firstChoices(new URL(account.me.publicUrl).host), ...others()], String);
  const made = field("Domain", control, { look });
  view(made.element, "account", () => (made.element.hidden = !account.me.domains.length && !control.value));
  return made;
}
