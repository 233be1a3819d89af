// Signing in with a key.

import { account, signIn } from "../account.js";
import { checkbox, field, input } from "../components/field.js";
import { form, required, submitButton } from "../components/form.js";
import { keyAdvice } from "../components/key-advice.js";
import { h } from "../dom.js";

/** @param {() => void} onSignedIn */
export function signInScreen(onSignedIn) {
  const key = field("Key", input("key", { type: "password", autocomplete: "current-password", "data-start": true }));
  const lasting = checkbox("Stay signed in", "Otherwise only in this tab.");

  async function submit() {
    await signIn(required(key, "Paste your key."), lasting.control.checked);
    onSignedIn();
  }

  const content = h("div", { class: "card sign-in" },
    h("h1", {}, "Sign in"),
    h("p", { class: "hint" }, "To see your links and their statistics."),
    account.wasRevoked && h("p", { class: "notice" }, "Your key no longer works, so you were signed out."),
    form([key], submit, key.element, lasting.element, submitButton("Sign in")),
    keyAdvice(),
  );
  return { title: "Sign in", content };
}
