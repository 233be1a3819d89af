// One link, with its QR code and its statistics.

/** @import { Link } from "../types.js" */
import { account } from "../account.js";
import { getLink, isManaged } from "../api.js";
import { copyButton } from "../components/copy-button.js";
import { icon } from "../components/icon.js";
import { linkActions } from "../components/link-actions.js";
import { destination, expiryNote, shortUrl, stateBadge } from "../components/link-parts.js";
import { qrCode } from "../components/qr-code.js";
import { empty, failed, loading } from "../components/states.js";
import { statistics } from "../components/statistics.js";
import { fill, h, refill } from "../dom.js";
import { date, explain } from "../format.js";
import { isProblem } from "../http.js";

/**
 * @param {string} code
 * @param {string} list The route of the list as it was last filtered.
 */
export function linkScreen(code, list) {
  const [back, backLabel] = account.me.owner ? [list, "Links"] : ["#/", "Start"];
  const heading = h("h1", { class: "link-title" }, code);
  const summary = h("div", { class: "link-summary-text" });
  const body = h("div", {}, loading());

  async function load() {
    try {
      const link = await getLink(code);
      if (!isManaged(link)) return fill(body, notYours());
      show(link);
      fill(body, h("div", { class: "card link-summary" }, summary, qrCode(link)), statistics(code));
    } catch (error) {
      const isOver = isProblem(error, "not-found", "gone");
      fill(body, isOver ? empty("link", "Nothing to show", explain(error)) : failed(error, load));
    }
  }

  /** @param {Link} link */
  function show(link) {
    fill(heading, h("bdi", {}, link.title ?? code));
    refill(summary,
      shortUrl(link),
      destination(link),
      h("p", { class: "facts" },
        stateBadge(link),
        h("span", {}, `Made ${date(link.createdAt)} ${link.owner ? `by ${link.owner}` : "without a key"}`),
        expiryNote(link),
        h("span", {}, `${link.redirectStatus} redirect`),
        link.forwardQuery && h("span", {}, "Forwards the query"),
        link.tags.length > 0 && h("span", { class: "tags" }, ...link.tags.map((tag) => h("span", { class: "tag" }, tag))),
      ),
      h("div", { class: "buttons" },
        copyButton(link.shortUrl, { primary: true }),
        ...linkActions(link, { onChanged: show, onDeleted: () => location.replace(back) }),
      ),
    );
  }

  load();
  const content = h("div", {},
    h("a", { class: "back", href: back }, icon("back"), backLabel),
    h("div", { class: "heading" }, heading),
    body,
  );
  return { title: code, content };
}

function notYours() {
  const signIn = !account.me.owner && h("a", { class: "button primary", href: "#/sign-in" }, "Sign in with a key");
  return empty("key", "This link is someone else’s", "Only its creator can see its statistics.", signIn);
}
