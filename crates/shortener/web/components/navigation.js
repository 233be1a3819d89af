// The masthead's links, and the way in and out.

import { account, signOut } from "../account.js";
import { h, spoken } from "../dom.js";
import { button } from "./button.js";

/** @param {string} current The section that is shown. */
export function navigation(current) {
  const { owner, admin } = account.me;
  /** @type {(section: string, label: string, look?: string) => HTMLElement} */
  const tab = (section, label, look = "tab") =>
    h("a", { class: look, href: `#/${section}`, "aria-current": section === current && "page" }, label);

  if (!owner) return [h("div", { class: "account" }, tab("sign-in", "Sign in", "button"))];
  return [
    h("div", { class: "tabs" }, tab("", "Shorten"), tab("links", "Links"), admin && tab("keys", "Keys")),
    h("div", { class: "account" },
      h("span", { class: "clipped" }, spoken("Signed in as "), owner),
      button("Sign out", { onclick: leave }),
    ),
  ];
}

function leave() {
  history.pushState(null, "", "#/");
  signOut();
}
