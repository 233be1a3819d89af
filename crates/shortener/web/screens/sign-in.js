// Signing in with a key.

import { account } from "../account.js";
import { signInForm, whatEnded } from "../components/sign-in.js";
import { h } from "../dom.js";

/** @returns {import("../routes.js").Screen} */
export function screen() {
  const content = h("div", { class: "card sign-in" },
    h("h1", {}, account.isRevoked ? whatEnded() : "Sign in"),
    h("p", { class: "hint" }, account.isRevoked ? "Sign in with another to go on." : "To see your links and their statistics."),
    ...signInForm(),
  );
  return { title: "Sign in", content };
}
