// The options that creating and editing a link have in common.

/** @import { Child } from "../dom.js" */
/** @import { Link } from "../types.js" */
/** @import { Field } from "./field.js" */
import { accessFields } from "./access-fields.js";
import { audienceField } from "./audience-field.js";
import { campaignFields } from "./campaign-fields.js";
import { cardFields } from "./card-fields.js";
import { checkbox, field, input, select } from "./field.js";
import { changes } from "./form.js";
import { routingFields } from "./routing-fields.js";
import { readTags, tagField, writeTags } from "./tag-field.js";
import { timeField } from "./time-field.js";

/** @type {[string, string][]} */
const REDIRECTS = [
  ["302", "Temporary (302)"],
  ["307", "Temporary (307)"],
  ["301", "Permanent (301)"],
  ["308", "Permanent (308)"],
];

/**
 * @param {Field} target
 * @param {Link} [first]
 * @param {Child} [besideRules]
 */
export function linkOptions(target, first, besideRules) {
  const expiry = timeField("Expiry", "expiresAt");
  const title = field("Title", input("title"), { hint: "To find it by later." });
  const tags = tagField(first?.owner);
  const redirect = field("Redirect", select("redirectStatus", REDIRECTS, "302"), {
    hint: "Permanent ones are cached up to an hour.",
  });
  const forward = checkbox("Forward the query", "Passes ?a=b on to the destination.");
  const forwardPath = checkbox("Forward the path", "Adds what follows the name to the destination, or puts it in place of {path}.");
  const campaign = campaignFields(target, first);
  const [access, routing] = [accessFields(first, campaign.addTo), routingFields(target, { first, beside: besideRules, complete: campaign.addTo })];
  const card = cardFields(first?.card);
  const audience = audienceField("Who may open it", first?.audience ?? "public", "Others are asked to sign in.");
  audience.setDomain(first?.domain ?? "");
  const fields = [expiry, title, tags, redirect, audience];
  let before = valuesOf(first);

  const read = () => ({
    expiresAt: expiry.peek(),
    title: title.control.value.trim(),
    tags: readTags(tags.control.value),
    redirectStatus: Number(redirect.control.value),
    forwardQuery: forward.control.checked,
    forwardPath: forwardPath.control.checked,
    card: card.read(),
    audience: audience.control.value,
  });

  /** @param {typeof before} values */
  function write(values) {
    expiry.write(values.expiresAt);
    title.control.value = values.title;
    tags.control.value = writeTags(values.tags);
    redirect.control.value = String(values.redirectStatus);
    forward.control.checked = values.forwardQuery;
    forwardPath.control.checked = values.forwardPath;
    card.write(values.card);
    audience.control.value = values.audience;
  }

  write(before);
  return {
    fields: [...fields, ...card.fields, ...access.fields, ...routing.fields],
    elements: [...fields, forward, forwardPath, campaign, card, access, routing].map(({ element }) => element),
    routing,
    audience,
    withCampaign: campaign.addTo,

    /** The options that were changed, as the API takes them. */
    changed() {
      expiry.read();
      return { ...changes(before, read()), ...access.changed(), ...routing.changed() };
    },
    /** Shows a newer version of the link, with what was typed on top of it. @param {Link} link */
    rebase(link) {
      const [typed, theirs] = [read(), valuesOf(link)];
      const kept = theirs.tags.filter((tag) => typed.tags.includes(tag) || !before.tags.includes(tag));
      const added = typed.tags.filter((tag) => !before.tags.includes(tag));
      write({ ...theirs, ...changes(before, typed), tags: [...new Set([...kept, ...added])] });
      before = theirs;
      campaign.rebase(link);
      access.rebase(link);
      routing.rebase(link);
    },
  };
}

/** @param {Link} [link] */
const valuesOf = (link) => ({
  expiresAt: link?.expiresAt ?? null,
  title: link?.title ?? "",
  tags: link?.tags ?? [],
  redirectStatus: link?.redirectStatus ?? 302,
  forwardQuery: link?.forwardQuery ?? false,
  forwardPath: link?.forwardPath ?? false,
  card: link?.card ?? null,
  audience: String(link?.audience ?? "public"),
});
