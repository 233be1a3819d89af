// Shows where a short link leads, and lets its creator delete it.

/** @import { Link, PublicLink } from "../types.js" */
import { account } from "../account.js";
import { getLink, isManaged } from "../api.js";
import { fill, h } from "../dom.js";
import { explain, shortName, withoutScheme } from "../format.js";
import { isProblem, ROOT } from "../http.js";
import { decoded, linkRoute } from "../routes.js";
import { button } from "./button.js";
import { field, input, VERBATIM } from "./field.js";
import { form, refusal, required, submitButton } from "./form.js";
import { icon } from "./icon.js";
import { confirmDelete } from "./link-actions.js";
import { destination, expiryNote, stateBadge } from "./link-parts.js";

/** @param {(code: string) => void} onDeleted */
export function lookUp(onDeleted) {
  const wanted = field("Short URL or code", input("code", { ...VERBATIM, placeholder: "Short URL or code" }), {
    beside: submitButton("Look up", ""),
    look: "unlabelled",
  });
  const answer = h("div", { "aria-live": "polite" });

  async function submit() {
    fill(answer);
    const code = codeIn(required(wanted, "Give a short URL, or the code at its end."));
    if (!code) throw refusal(wanted, `Short links from here start with ${withoutScheme(account.me.publicUrl)}`);
    const link = await find(code).catch((error) => {
      throw isProblem(error, "not-found", "gone") ? refusal(wanted, explain(error)) : error;
    });
    fill(answer, found(link));
  }

  /** @param {Link | PublicLink} link */
  const found = (link) =>
    h("div", { class: "card found" },
      h("strong", {}, shortName(link)),
      destination(link),
      h("p", { class: "facts" }, isManaged(link) && stateBadge(link), expiryNote(link)),
      isManaged(link) ? actions(link) : h("p", { class: "hint" }, "If you made it, sign in or use the same browser to delete it."),
    );

  /** @param {Link} link */
  function actions(link) {
    const deleted = () => {
      fill(answer);
      wanted.control.value = "";
      wanted.control.focus();
      onDeleted(link.code);
    };
    return h("div", { class: "buttons" },
      h("a", { class: "button", href: linkRoute(link.code) }, icon("bars"), "Statistics"),
      button("Delete", { onclick: () => confirmDelete(link, deleted) }, "trash"),
    );
  }

  return h("section", { class: "section", "aria-label": "Look up a link" },
    h("h2", {}, "Look up a link"),
    h("p", { class: "hint" }, "See where it leads without going there, or delete one of your own."),
    form([wanted], submit, wanted.element),
    answer,
  );
}

/**
 * The code in a short URL or on its own; nothing if the URL is another site's.
 * @param {string} text
 */
function codeIn(text) {
  const path = withoutScheme(text).replace(/[?#].*/, "").replace(/[/+.,;:!)]+$/, "");
  const bases = [account.me.publicUrl, ROOT.href].map((url) => withoutScheme(url).replace(/\/?$/, "/").toLowerCase());
  const base = bases.find((start) => path.toLowerCase().startsWith(start)) ?? "";
  const code = path.slice(base.length).replace(/^\//, "");
  return code.includes("/") ? "" : decoded(code).normalize();
}

/**
 * A visit reaches an alias by any spelling, but the API only by its lower case.
 * @param {string} code
 */
const find = (code) =>
  getLink(code).catch((error) => {
    if (!isProblem(error, "not-found") || code === code.toLowerCase()) throw error;
    return getLink(code.toLowerCase());
  });
