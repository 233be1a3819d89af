// Shows where a short link leads, and lets whoever manages it change it.

/** @import { Child } from "../dom.js" */
/** @import { Destinations, Link, PublicLink } from "../types.js" */
import { account } from "../account.js";
import { getDestinations, getLink, recheck } from "../api/links.js";
import { fill, h, refill } from "../dom.js";
import { explain } from "../explain.js";
import { shortName, withoutScheme } from "../format.js";
import { isProblem, ROOT } from "../http.js";
import { isManaged, knownLink, topicOf } from "../known.js";
import { refOf } from "../refs.js";
import { latest } from "../requests.js";
import { decoded, linkRoute } from "../routes.js";
import { watch } from "../views.js";
import { field, input, VERBATIM } from "./field.js";
import { form, refusal, required, submitButton } from "./form.js";
import { icon } from "./icon.js";
import { linkActions } from "./link-actions.js";
import { destination, expiryNote, ownerNote, policyNotes, routes, stateBadges } from "./link-parts.js";

/** The name of a link that forwards paths has at most so many between slashes. */
const MAX_FORWARDING_PARTS = 4;

export function lookUp() {
  const wanted = field("Short URL or code", input("code", { ...VERBATIM, placeholder: "Short URL or code" }), {
    beside: submitButton("Look up", ""),
    look: "unlabelled",
  });
  const answer = h("div", { "aria-live": "polite" });

  async function submit() {
    fill(answer);
    const { domain, ...typed } = visitIn(required(wanted, "Give a short URL, or the code at its end."));
    const { link, visit, destinations } = await follow(domain, typed).catch((error) => {
      if (!isProblem(error, "not-found", "gone")) throw error;
      const isForeign = domain && error.message.startsWith(domain);
      throw refusal(wanted, isForeign ? `Short links from here start with ${withoutScheme(account.me.publicUrl)}` : explain(error));
    });
    fill(answer, card(refOf(link), visit, destinations));
  }

  return h("section", { class: "section", "aria-label": "Look up a link" },
    h("h2", {}, "Look up a link"),
    h("p", { class: "hint" }, "See where it leads without going there, or change one of your own."),
    form({ subject: "Looking up a link", fields: [wanted], submit }, wanted.element),
    answer,
  );
}

/** @typedef {{path: string, query: string}} Visit What follows the link's name. */

/** @type {(ref: string, visit: Visit, first: Destinations) => HTMLElement} */
function card(ref, visit, first) {
  const element = h("div", { class: "card found" });
  let destinations = first;
  function draw() {
    const link = knownLink(ref);
    refill(element, ...(link ? details(link, destinations) : [h("p", {}, "This link has ended.")]));
  }
  const showLatest = latest((/** @type {Destinations} */ now) => ((destinations = now), draw()), draw);
  const reread = () => showLatest(getDestinations(ref, visit));
  draw();
  // A stranger's copy of the link does not show a change to its split.
  return watch(watch(element, topicOf(ref), reread), "stale", () => recheck(ref).then(reread));
}

/** @type {(link: Link | PublicLink, destinations: Destinations) => Child[]} */
function details(link, { items, hasRules }) {
  const head = [h("strong", {}, shortName(link)), destination({ ...link, split: items })];
  if (!isManaged(link)) {
    const advice = h("p", { class: "hint" }, "If you made it, sign in or use the same browser to change it.");
    return [...head, h("p", { class: "facts" }, hasRules && h("span", {}, "Some visitors are sent elsewhere"), expiryNote(link)), advice];
  }
  const statistics = h("a", { class: "button", href: linkRoute(refOf(link)) }, icon("bars"), "Statistics");
  return [
    ...head,
    routes(link),
    h("p", { class: "facts" }, ...stateBadges(link), account.me.admin && ownerNote(link), expiryNote(link), ...policyNotes(link)),
    h("div", { class: "buttons" }, link.state !== "deleted" && statistics, ...linkActions(link)),
  ];
}

/**
 * What a short URL, or a code on its own, asks for.
 * @param {string} text
 */
function visitIn(text) {
  const address = withoutScheme(text).replace(/[?#].*/, "").replace(/[/+.,;:!)]+$/, "");
  const bases = [account.me.publicUrl, ROOT.href].map((url) => withoutScheme(url).replace(/\/?$/, "/").toLowerCase());
  const base = bases.find((start) => address.toLowerCase().startsWith(start));
  // `docs/setup` is a name.
  const hasHost = /^[^/]*[.:]/.test(text);
  const [, host = "", path = address] = (!base && hasHost && /^([^/]*)\/(.*)/.exec(address)) || [];
  const domain = URL.canParse(`http://${host}`) ? new URL(`http://${host}`).hostname : null;
  return { domain, parts: path.slice(base?.length).split("/"), query: /\?([^#]*)/.exec(text)?.[1] ?? "" };
}

/**
 * As a visit does: by the whole path, or else by the longest start of it that is a link which forwards the rest.
 * @param {string | null} domain
 * @param {{parts: string[], query: string}} typed
 * @param {number} [length] How many of the parts are taken for the name.
 * @returns {Promise<{link: Link | PublicLink, visit: Visit, destinations: Destinations}>}
 */
async function follow(domain, typed, length = typed.parts.length) {
  const visit = { path: typed.parts.slice(length).join("/"), query: typed.query };
  try {
    const link = await find(refOf({ code: decoded(typed.parts.slice(0, length).join("/")).normalize(), domain }));
    return { link, visit, destinations: await getDestinations(refOf(link), visit) };
  } catch (error) {
    if (!isProblem(error, "not-found") || length === 1) throw error;
    return follow(domain, typed, Math.min(length - 1, MAX_FORWARDING_PARTS));
  }
}

/**
 * A visit reaches an alias in any case, but the API only by its lower case.
 * @param {string} ref
 */
const find = (ref) =>
  getLink(ref).catch((error) => {
    if (!isProblem(error, "not-found") || ref === ref.toLowerCase()) throw error;
    return getLink(ref.toLowerCase());
  });
