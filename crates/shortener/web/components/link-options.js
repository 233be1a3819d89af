// The options that creating and editing a link have in common.

/** @import { Link } from "../types.js" */
import { TIME_ZONE, wallClock } from "../format.js";
import { checkbox, field, input, select } from "./field.js";
import { changes, refusal } from "./form.js";

/** @type {[string, string][]} */
const REDIRECTS = [
  ["302", "Temporary (302)"],
  ["307", "Temporary (307)"],
  ["301", "Permanent (301)"],
  ["308", "Permanent (308)"],
];

/** @param {Link} [link] */
export function linkOptions(link) {
  const end = link?.expiresAt && wallClock(link.expiresAt);
  const expiry = field("Expiry", input("expiresAt", { type: "datetime-local", max: "9999-12-30T23:59", value: end }), {
    hint: `In your time zone, ${TIME_ZONE}.`,
  });
  const title = field("Title", input("title", { value: link?.title }), { hint: "To find it by later." });
  const tags = field("Tags", input("tags", { value: link?.tags.join(", "), autocapitalize: "none" }), {
    hint: "Separate them with commas.",
  });
  const redirect = field("Redirect", select("redirectStatus", REDIRECTS, String(link?.redirectStatus ?? 302)), {
    hint: "Permanent ones are cached up to an hour.",
  });
  const forward = checkbox("Forward the query", "Passes ?a=b on to the destination.", link?.forwardQuery);

  function expiresAt() {
    // A date that is half filled in reads as empty, which would mean no expiry at all.
    const { value, validity } = expiry.control;
    if (!validity.valid) throw refusal(expiry, "Give both a date and a time, or clear them.");
    return value ? new Date(value).toISOString() : null;
  }

  const read = () => ({
    expiresAt: expiry.control.value,
    title: title.control.value.trim(),
    tags: tags.control.value.split(",").flatMap((tag) => tag.trim() || []),
    redirectStatus: Number(redirect.control.value),
    forwardQuery: forward.control.checked,
  });
  const before = read();
  const fields = [expiry, title, tags, redirect];

  return {
    fields,
    elements: [...fields, forward].map(({ element }) => element),
    /** The options that were changed, as the API takes them. */
    changed() {
      const time = expiresAt();
      const changed = changes(before, read());
      return "expiresAt" in changed ? { ...changed, expiresAt: time } : changed;
    },
  };
}
