// The first screen: shorten a link, or look one up.

import { account, accountEvents } from "../account.js";
import { createForm } from "../components/create-form.js";
import { keyAdvice } from "../components/key-advice.js";
import { lookUp } from "../components/look-up.js";
import { newLink } from "../components/new-link.js";
import { rememberedList } from "../components/remembered-list.js";
import { empty } from "../components/states.js";
import { toast } from "../components/toast.js";
import { fill, h } from "../dom.js";
import { shortName } from "../format.js";
import { knownLink } from "../known.js";
import { refOf } from "../refs.js";

/** The form outlives the screen, with what was typed into it. @type {HTMLElement | undefined} */
let form;
/** Of the link that it last made. */
let resultRef = "";
let result = h("div");

accountEvents.addEventListener("signout", () => (form = undefined));

export function screen() {
  result = h("div", { "aria-live": "polite" }, knownLink(resultRef) && newLink(resultRef, { isFresh: false }));
  const content = h("div", { class: "home" },
    h("h1", {}, "Make a long link ", h("em", {}, "short")),
    h("p", { class: "lead" }, "With a QR code to print, and a count of its clicks."),
    account.me.mayCreate ? (form ??= createForm({ onSent: () => showResult(""), onCreated })) : keyRequired(),
    result,
    rememberedList(),
    lookUp(),
  );
  return { title: "Shorten a link", content };
}

/** @type {Parameters<typeof createForm>[0]["onCreated"]} */
function onCreated(link, hasMovedOn) {
  showResult(refOf(link));
  if (hasMovedOn || !result.isConnected) return toast(`Made ${shortName(link)}`);
  // On the copy button, so that a second Enter copies.
  result.querySelector("button")?.focus();
}

/** @param {string} ref */
function showResult(ref) {
  resultRef = ref;
  fill(result, ref && newLink(ref, { isFresh: true }));
}

function keyRequired() {
  const { owner, signInUrl } = account.me;
  if (owner) return empty("key", "Your role here is viewer", "You can read this team’s links and clicks. To make links, ask one of its managers.");
  const signIn = h("a", { class: "button primary", href: "#/sign-in" }, signInUrl ? "Sign in" : "Sign in with a key");
  const element = empty("key", signInUrl ? "Sign in to make links" : "You need a key to make links here", "Anyone can follow a link or look one up.", signIn);
  if (!signInUrl) element.append(keyAdvice());
  return element;
}
