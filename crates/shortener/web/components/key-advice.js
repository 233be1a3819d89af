// How to come by a key.

import { h } from "../dom.js";

export const keyAdvice = () =>
  h("div", { class: "key-advice hint" },
    h("p", {}, "No key yet? Ask whoever runs this service. An admin issues one under More, Keys, or on the server with"),
    h("code", {}, "linklet keys create --owner NAME"),
    h("p", {}, "Add --admin for an admin key."),
  );

export const recoveryAdvice = () =>
  h("div", { class: "key-advice hint" },
    h("p", {}, "If every admin key is lost, make a new one on the server with"),
    h("code", {}, "linklet keys create --owner admin --admin"),
  );
