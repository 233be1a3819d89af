// A link's QR code, with its downloads.

/** @import { PublicLink } from "../types.js" */
import { getQrCode } from "../api/links.js";
import { fill, h } from "../dom.js";
import { download } from "../download.js";
import { shortName } from "../format.js";
import { refOf } from "../refs.js";
import { loaded, perform } from "../requests.js";
import { button } from "./button.js";

/** @param {PublicLink} link */
export function qrCode(link) {
  const frame = h("div", { class: "qr-frame" });

  // Fetched, since an <img> cannot send the key that an expired or disabled link needs.
  getQrCode(refOf(link), { scan: "true" }).then(
    (image) => {
      const src = URL.createObjectURL(image);
      fill(frame, h("img", { src, alt: `QR code for ${shortName(link)}`, onload: () => URL.revokeObjectURL(src) }));
    },
    () => fill(frame, h("p", {}, "The QR code did not load.")),
  );

  /** @param {"svg" | "png"} format */
  function downloadButton(format) {
    const name = format.toUpperCase();
    const onclick = () => perform(element, "Downloading the QR code", async () => download(await getQrCode(refOf(link), { format, scan: "true" }), `${refOf(link)}.${format}`));
    const element = button(name, { class: "button quiet", "aria-label": `Download the QR code as ${name}`, onclick }, "download");
    return element;
  }

  const openChoices = async () => (await loaded(import("./qr-dialogs.js"))).openQrDownload(refOf(link));
  const sized = button("More choices", { class: "button quiet", onclick: () => perform(sized, "Showing the choices", openChoices) });
  return h("div", { class: "qr" }, frame, h("div", {}, downloadButton("svg"), downloadButton("png")), sized);
}
