// The API reference, which tries requests with the key that the page is signed in with.

import { account, accountEvents, identify } from "../account.js";
import { ROOT } from "../http.js";

/** @typedef {(options: object) => {preauthorizeApiKey: (scheme: string, key: string) => void}} SwaggerUI */

const reference = /** @type {typeof window & {SwaggerUIBundle: SwaggerUI}} */ (window).SwaggerUIBundle({
  domNode: document.querySelector("main"),
  url: new URL("v1/openapi.json", ROOT).href,
  deepLinking: true,
  // Otherwise it would ask a site on the internet for a badge.
  validatorUrl: null,
  onComplete: useKey,
  requestInterceptor: preferImages,
});

/**
 * It asks for the first type in the alphabet, and so would offer a QR code as a download.
 * @param {{headers: Record<string, string>}} request
 */
function preferImages(request) {
  if (request.headers.accept === "application/octet-stream") request.headers.accept = "image/*";
  return request;
}

function useKey() {
  if (account.key) reference.preauthorizeApiKey("key", account.key);
}

accountEvents.addEventListener("signin", useKey);
// The answers on the screen show the key.
accountEvents.addEventListener("signout", () => location.reload());
// Another tab that signs out names the key by its id.
identify().catch(() => {});
