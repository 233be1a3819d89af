// One link, with its QR code, its statistics and its history.

/** @import { Link } from "../types.js" */
import { account, hasRole } from "../account.js";
import { getLink, recheck } from "../api/links.js";
import { button } from "../components/button.js";
import { copyButton } from "../components/copy-button.js";
import { icon } from "../components/icon.js";
import { linkActions } from "../components/link-actions.js";
import { confirmEraseHistory } from "../components/link-dialogs.js";
import { linkHistory } from "../components/link-history.js";
import { destination, expiryNote, ownerNote, policyNotes, routes, shortUrl, stateBadges } from "../components/link-parts.js";
import { qrCode } from "../components/qr-code.js";
import { signInForm } from "../components/sign-in.js";
import { empty, failed, loading } from "../components/states.js";
import { statistics } from "../components/statistics.js";
import { fill, h, refill } from "../dom.js";
import { explain } from "../explain.js";
import { date } from "../format.js";
import { isProblem } from "../http.js";
import { isManaged, knownLink, topicOf } from "../known.js";
import { actorName } from "../names.js";
import { place } from "../place.js";
import { refOf } from "../refs.js";
import { linkRoute, withFilters } from "../routes.js";
import { watch } from "../views.js";

/** @param {import("../routes.js").Route} route */
export function screen({ item: ref }) {
  const { from = "" } = place();
  const cameFromList = /^#\/(links|clicks)(\?|$)/.test(from);
  const [back, backLabel] = account.me.owner ? [cameFromList ? from : "#/links", from.startsWith("#/clicks") ? "Clicks" : "Links"] : ["#/", "Start"];
  const heading = h("h1", { class: "link-title" }, ref);
  const summary = h("div", { class: "link-summary-text" });
  const body = h("div", {}, loading());
  /** Which link the QR code and the statistics were loaded for. */
  let loadedFor = "";

  const load = () =>
    getLink(ref).then(draw, (error) => {
      loadedFor = "";
      // To a stranger, a link that is private, disabled or not yet started looks like this too.
        if (isProblem(error, "forbidden") || (!account.me.owner && isProblem(error, "not-found", "gone"))) fill(body, notShown(isProblem(error, "forbidden") ? "" : explain(error)));
        else fill(body, isProblem(error, "not-found", "gone") ? nothing(explain(error), isProblem(error, "gone") && eraseButton(ref)) : failed(error, load));
    });

  function draw() {
    const link = knownLink(ref);
    const wanted = isManaged(link) ? `${link.createdAt} ${link.code} ${link.state === "deleted"}` : "";
    fill(heading, h("bdi", {}, (isManaged(link) && (link.title || refOf(link))) || ref));
    if (!isManaged(link)) fill(body, link ? notShown("") : nothing("This link has ended."));
    else {
      refill(summary, ...facts(link, goBack));
      const isLive = link.state !== "deleted";
      if (wanted !== loadedFor) {
        refill(body, h("div", { class: "card link-summary" }, summary, isLive && qrCode(link)), isLive && statistics((period) => withFilters(linkRoute(ref), period), () => ({ ref })).element, linkHistory(ref));
      }
    }
    loadedFor = wanted;
  }

  /** By the history where that leads there, since it knows the rows and the place. */
  function goBack() {
    if (!body.isConnected) return;
    if (cameFromList) history.back();
    else location.replace(back);
  }

  /** @param {Event} event */
  function onclick(event) {
    if (!cameFromList || (event instanceof MouseEvent && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
    event.preventDefault();
    goBack();
  }

  const content = h("div", {},
    h("a", { class: "back", href: back, onclick }, icon("back"), backLabel),
    h("div", { class: "heading" }, heading),
    watch(body, topicOf(ref), draw),
  );
  return { title: "Link", content: watch(content, "stale", () => recheck(ref)), ready: load() };
}

/**
 * @param {Link} link
 * @param {() => void} onDeleted
 */
const facts = (link, onDeleted) => [
  shortUrl(link),
  destination(link),
  routes(link),
  h("p", { class: "facts" },
    ...stateBadges(link),
    h("span", {}, `Made ${date(link.createdAt)}`, link.createdBy ? ` by ${actorName(link.createdBy)}` : !link.owner && " without a key"),
    link.formerCodes?.length > 0 && h("span", { class: "clipped" }, `Also reached as ${link.formerCodes.join(", ")}`),
    link.owner && ownerNote(link),
    expiryNote(link),
    ...policyNotes(link),
    h("span", {}, `${link.redirectStatus} redirect`),
    link.forwardQuery && h("span", {}, "Forwards the query"),
    link.tags.length > 0 && h("span", { class: "tags" }, ...link.tags.map((tag) => h("span", { class: "tag" }, tag))),
  ),
  h("div", { class: "buttons" },
    link.state !== "deleted" && copyButton(link.shortUrl, { primary: true }),
    ...linkActions(link, { onDeleted }),
  ),
];

/** @type {(why: string, action?: HTMLElement | false) => HTMLElement} */
const nothing = (why, action) => empty("link", "Nothing to show", why, action);

/** @param {string} ref */
const eraseButton = (ref) => hasRole("manager") && button("Erase its history", { onclick: () => confirmEraseHistory(ref) }, "erase");

/** A tab that is not signed in cannot tell whose link it is. @param {string} why What the server has told a stranger, if anything. */
function notShown(why) {
  if (account.me.owner) return empty("key", "This link is someone else’s", "Only its owner can see its statistics.");
  const advice = `${why} This tab is not signed in. If the link is yours, sign in to see it.`;
  return h("div", { class: "card sign-in" }, h("h2", {}, "Sign in to see this link"), h("p", { class: "hint" }, advice), ...signInForm());
}
