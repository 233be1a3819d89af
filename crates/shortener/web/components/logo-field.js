// Picks an image of any kind, and makes of it a PNG that is as large as the API takes it.

import { fill, h } from "../dom.js";
import { button } from "./button.js";
import { field, input } from "./field.js";
import { refusal } from "./form.js";

/** The API takes 64 KiB, which are a third more as text. */
const MAX_LENGTH = 87_000;
const SIDES = [512, 384, 256, 160, 120];

/**
 * @param {string} label
 * @param {string} name
 * @param {string | null} first
 * @param {[without: string, withOne: string]} hints
 */
export function logoField(label, name, first, hints) {
  const file = input(name, { type: "file", accept: "image/*" });
  const state = h("span", { class: "hint", role: "status" });
  const remove = button("Remove", { onclick: () => choose(null) });
  const made = field(label, file, { beside: remove, subject: "The logo", look: "wide" });
  made.element.append(state);
  let saved = first;

  /** @param {string | null} image */
  function choose(image) {
    [saved, file.value, remove.hidden] = [image, "", !image];
    fill(state, hints[image ? 1 : 0]);
  }

  file.addEventListener("change", () => (remove.hidden = false));
  choose(saved);
  return {
    ...made,
    async read() {
      const chosen = file.files?.[0];
      return chosen ? asSmallPng(chosen).catch(() => Promise.reject(refusal(made, "That file cannot be read as an image."))) : saved;
    },
  };
}

/** @param {File} file */
async function asSmallPng(file) {
  const image = h("img", { src: URL.createObjectURL(file) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const longer = Math.max(image.naturalWidth, image.naturalHeight);
  const atSide = (/** @type {number} */ side) => {
    const [width, height] = [image.naturalWidth, image.naturalHeight].map((length) => Math.ceil((length * side) / longer));
    const canvas = h("canvas", { width, height });
    canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
    return canvas.toDataURL("image/png");
  };
  return SIDES.map(atSide).find((url) => url.length <= MAX_LENGTH) ?? Promise.reject(new Error("It is too large."));
}
