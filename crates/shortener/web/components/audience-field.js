// Who may open a link, or the links of a domain.

/** @import { Audience } from "../types.js" */
import { account } from "../account.js";
import { fill } from "../dom.js";
import { field, options, select } from "./field.js";

/** @type {Record<Audience, string>} */
export const AUDIENCES = { public: "Everyone", signedIn: "Anyone who is signed in", owner: "Members of the link’s team" };

/** @param {string} domain Empty for the default one. */
export const audienceOf = (domain) => account.me.domainAudiences[domain || new URL(account.me.publicUrl).hostname] ?? "public";

/**
 * It is there only where it can be used.
 * @param {string} label
 * @param {Audience} first
 * @param {string} hint
 */
export function audienceField(label, first, hint) {
  const made = field(label, select("audience", Object.entries(AUDIENCES), first), { hint, subject: "That" });
  made.element.hidden = first === "public" && !(account.me.signInUrl && account.me.owner);
  return {
    ...made,
    /** Its first choice must not say “Everyone” where the domain would keep them out. @param {string} domain */
    setDomain(domain) {
      const audience = audienceOf(domain);
      const widest = audience === "public" ? AUDIENCES.public : `As its domain: ${AUDIENCES[audience].toLowerCase()}`;
      fill(made.control, ...options(Object.entries({ ...AUDIENCES, public: widest }), made.control.value));
    },
  };
}
