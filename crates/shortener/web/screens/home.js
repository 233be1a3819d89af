// The first screen: shorten a link, or look one up.

/** @import { Link } from "../types.js" */
import { account } from "../account.js";
import { createForm } from "../components/create-form.js";
import { keyAdvice } from "../components/key-advice.js";
import { lookUp } from "../components/look-up.js";
import { newLink } from "../components/new-link.js";
import { rememberedList } from "../components/remembered-list.js";
import { empty } from "../components/states.js";
import { fill, h } from "../dom.js";

export function homeScreen() {
  const result = h("div", { "aria-live": "polite" });
  const remembered = rememberedList(keepResultTrue);
  let resultCode = "";

  /** @param {Link} link */
  function created(link) {
    resultCode = link.code;
    fill(result, newLink(link));
    remembered.update();
    // On the copy button, so that a second Enter copies.
    result.querySelector("button")?.focus();
  }

  /**
   * @param {string} code
   * @param {Link} [link] Absent once it is deleted.
   */
  function keepResultTrue(code, link) {
    if (code === resultCode) fill(result, link && !link.disabled && newLink(link));
  }

  /** @param {string} code */
  function deleted(code) {
    keepResultTrue(code);
    remembered.update();
  }

  const content = h("div", { class: "home" },
    h("h1", {}, "Make a long link ", h("em", {}, "short")),
    h("p", { class: "lead" }, "With a QR code to print, and a count of its clicks."),
    account.wasRevoked && h("p", { class: "notice" }, "Your key no longer works, so you were signed out."),
    account.me.mayCreate ? createForm(created) : keyRequired(),
    result,
    remembered.element,
    lookUp(deleted),
  );
  return { title: "Shorten a link", content };
}

function keyRequired() {
  const signIn = h("a", { class: "button primary", href: "#/sign-in" }, "Sign in with a key");
  const element = empty("key", "You need a key to make links here", "Anyone can follow a link or look one up.", signIn);
  element.append(keyAdvice());
  return element;
}
