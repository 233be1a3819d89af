// What to do when a link that has ended still has the alias that someone asks for.

/** @import { Link } from "../types.js" */
import { createLink, editLink, getLink, restoreLink } from "../api/links.js";
import { h } from "../dom.js";
import { date, shortName } from "../format.js";
import { isProblem } from "../http.js";
import { isManaged } from "../known.js";
import { ownerName } from "../names.js";
import { refOf } from "../refs.js";
import { afterDoing, perform } from "../requests.js";
import { button } from "./button.js";
import { formDialog } from "./dialog.js";

/**
 * @param {Parameters<typeof createLink>[0]} fields Those of the create that was refused.
 * @param {(link: Link) => void} done Gets the link that has the alias in the end.
 */
export async function offerRestoreOrReplace(fields, done) {
  const ref = refOf({ code: (fields.alias ?? "").normalize().toLowerCase(), domain: fields.domain ?? null });
  // A purged link leaves only its name.
  const old = await getLink(ref).catch((error) => (isProblem(error, "gone", "not-found") ? null : Promise.reject(error)));
  const restore = isManaged(old) && !old.blocked && button("Restore the old link", { onclick: () => bringBack(old) });
  const { close } = formDialog({
    title: "This alias has been used before",
    subject: `Replacing ${ref}`,
    body: [
      h("p", {}, ...(isManaged(old) ? describe(old) : [h("strong", {}, ref), " is held for the owner of a link that was purged."])),
      h("p", {}, "If you replace it, its clicks and its history are gone, and wherever it is printed it leads to your new address."),
    ],
    otherButton: restore,
    action: "Replace it",
    look: "danger",
    submit: () => createLink({ ...fields, replace: true }),
    done,
  });

  /** @param {Link} seen */
  function bringBack(seen) {
    if (!restore) return;
    perform(restore, `Restoring ${ref}`, async () => {
      const back = seen.state === "deleted" ? await restoreLink(seen) : seen;
      const link = back.state === "expired" ? await afterDoing(back === seen ? "" : "It was restored.", editLink(back, { expiresAt: null })) : back;
      close();
      done(link);
    });
  }
}

/** @param {Link} link */
const describe = (link) => [
  h("strong", {}, shortName(link)),
  ` was made ${date(link.createdAt)}`,
  link.owner && ` for ${ownerName(link.owner)}`,
  ", and led to ",
  h("bdi", {}, link.longUrl),
  link.state === "deleted" ? " until it was deleted." : " until it expired. Restoring it removes its expiry.",
];
