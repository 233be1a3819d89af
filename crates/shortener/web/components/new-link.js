// The link that has just been made, ready to copy for as long as it works.

import { account, hasRole } from "../account.js";
import { recheck } from "../api/links.js";
import { fill, h, refill } from "../dom.js";
import { isManaged, knownLink, topicOf } from "../known.js";
import { linkRoute } from "../routes.js";
import { view, watch } from "../views.js";
import { copyButton } from "./copy-button.js";
import { icon } from "./icon.js";
import { destination, expiryNote, policyNotes, routes, shortUrl } from "./link-parts.js";
import { qrCode } from "./qr-code.js";

/**
 * @param {string} ref
 * @param {{isFresh: boolean}} age One from an earlier visit to the screen is read again.
 */
export function newLink(ref, { isFresh }) {
  const element = h("div");
  // A creator may make a link, but not read it again.
  const mayRead = !account.me.owner || hasRole("viewer");
  const text = h("div", { class: "new-link-text" });
  view(element, topicOf(ref), () => {
    const link = knownLink(ref);
    if (!isManaged(link) || !["active", "scheduled"].includes(link.state)) return fill(element);
    refill(text,
      h("h2", {}, icon("check"), "Your link is ready"),
      shortUrl(link),
      destination(link),
      routes(link),
      h("p", { class: "facts" }, expiryNote(link), ...policyNotes(link)),
      h("div", { class: "buttons" },
        copyButton(link.shortUrl, { primary: true }),
        mayRead && h("a", { class: "button", href: linkRoute(ref) }, icon("bars"), "Statistics"),
      ),
    );
    if (element.firstChild) return;
    fill(element, h("section", { class: "card new-link", "aria-label": "Your short link" }, text, qrCode(link)));
  });
  if (!isFresh && mayRead) recheck(ref);
  return watch(element, "stale", () => mayRead && recheck(ref));
}
