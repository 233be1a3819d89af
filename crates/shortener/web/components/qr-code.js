// A link's QR code, with its downloads.

/** @import { PublicLink } from "../types.js" */
import { getQrCode } from "../api.js";
import { fill, h } from "../dom.js";
import { explain, shortName } from "../format.js";
import { button } from "./button.js";
import { toast } from "./toast.js";

/** @param {PublicLink} link */
export function qrCode(link) {
  const frame = h("div", { class: "qr-frame" });

  // Fetched, since an <img> cannot send the key that an expired or disabled link needs.
  getQrCode(link.code, "svg").then(
    (image) => {
      const src = URL.createObjectURL(image);
      fill(frame, h("img", { src, alt: `QR code for ${shortName(link)}`, onload: () => URL.revokeObjectURL(src) }));
    },
    () => fill(frame, h("p", {}, "The QR code did not load.")),
  );

  /** @param {"svg" | "png"} format */
  function downloadButton(format) {
    const name = format.toUpperCase();
    const onclick = () => download(link.code, format).catch((error) => toast(explain(error)));
    return button(name, { class: "button quiet", "aria-label": `Download the QR code as ${name}`, onclick }, "download");
  }

  return h("div", { class: "qr" }, frame, h("div", {}, downloadButton("svg"), downloadButton("png")));
}

/**
 * @param {string} code
 * @param {"svg" | "png"} format
 */
async function download(code, format) {
  const href = URL.createObjectURL(await getQrCode(code, format));
  h("a", { href, download: `${code}.${format}` }).click();
  // Some browsers read the file only after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
