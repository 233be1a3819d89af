// The link that has just been made, ready to copy.

/** @import { Link } from "../types.js" */
import { h } from "../dom.js";
import { linkRoute } from "../routes.js";
import { copyButton } from "./copy-button.js";
import { icon } from "./icon.js";
import { destination, expiryNote, shortUrl } from "./link-parts.js";
import { qrCode } from "./qr-code.js";

/** @param {Link} link */
export const newLink = (link) =>
  h("section", { class: "card new-link", "aria-label": "Your short link" },
    h("div", { class: "new-link-text" },
      h("h2", {}, icon("check"), "Your link is ready"),
      shortUrl(link),
      destination(link),
      h("p", { class: "facts" }, expiryNote(link)),
      h("div", { class: "buttons" },
        copyButton(link.shortUrl, { primary: true }),
        h("a", { class: "button", href: linkRoute(link.code) }, icon("bars"), "Statistics"),
      ),
    ),
    qrCode(link),
  );
