// The API reference, which tries requests as whoever is signed in on the page, and for their team.

import { account, accountEvents, identify } from "../account.js";
import { h } from "../dom.js";
import { ROOT } from "../http.js";
import { ownerName } from "../names.js";

/** @typedef {{headers: Record<string, string>}} Request */
/** @typedef {(options: object) => {preauthorizeApiKey: (scheme: string, key: string) => void}} SwaggerUI */

const reference = /** @type {typeof window & {SwaggerUIBundle: SwaggerUI}} */ (window).SwaggerUIBundle({
  domNode: document.querySelector("main"),
  url: new URL("v1/openapi.json", ROOT).href,
  deepLinking: true,
  // Otherwise it would ask a site on the internet for a badge.
  validatorUrl: null,
  onComplete: useKey,
  requestInterceptor: (/** @type {Request} */ request) => forTeam(preferImages(request)),
});

/**
 * It asks for the first type in the alphabet, and so would offer a QR code as a download.
 * @param {Request} request
 */
function preferImages(request) {
  if (request.headers.accept === "application/octet-stream") request.headers.accept = "image/*";
  return request;
}

/** A key that was typed in has its own owner. @param {Request} request */
function forTeam(request) {
  const { person, owner } = account.me;
  if (person && owner && !request.headers.Authorization) request.headers["Linklet-Owner"] = encodeURIComponent(owner);
  return request;
}

function showTeam() {
  const { person, owner } = account.me;
  if (person && owner) document.querySelector("nav")?.append(h("span", {}, `Requests are made as ${person.name}, in ${ownerName(owner)}.`));
}

function useKey() {
  if (account.key) reference.preauthorizeApiKey("key", account.key);
}

accountEvents.addEventListener("signin", useKey);
// The answers on the screen show the key.
accountEvents.addEventListener("signout", () => location.reload());
// Another tab that signs out names the key by its id.
identify().then(showTeam, () => {});
