// Who gets through a link, and when: its start, its limit and its password.

/** @import { Link } from "../types.js" */
import { h } from "../dom.js";
import { TIME_ZONE } from "../format.js";
import { checkbox, field, folded, input, REFILLED, VERBATIM } from "./field.js";
import { changes, refusal } from "./form.js";
import { timeField } from "./time-field.js";

/**
 * @param {Link | undefined} first
 * @param {(url: string) => string} complete What is saved of a URL that was typed.
 */
export function accessFields(first, complete) {
  const start = timeField("Start", "startsAt", `Until then it leads nowhere. In ${TIME_ZONE}.`);
  const limit = field("Visit limit", input("maxVisits", { inputmode: "numeric" }), { hint: "This many visitors get through." });
  const password = field("Password", input("password", VERBATIM), {
    hint: first?.hasPassword ? "It has one. Type another to replace it." : "Note it down; it is never shown again.",
  });
  const fallback = field("Fallback URL", input("fallbackUrl", { ...VERBATIM, inputmode: "url" }), {
    subject: "The fallback",
    hint: "Where visitors go before the start, after the expiry and past the limit.",
  });
  const confirm = checkbox("Ask visitors to press a button", "Keeps mail scanners from using up visits.");
  const removal = checkbox("Remove the password", "Anyone with the link then gets through.");
  let before = valuesOf(first);
  let wasOneTime = before.maxVisits === "1";

  limit.control.addEventListener(REFILLED, () => (wasOneTime = limit.control.value.trim() === "1"));
  limit.control.addEventListener("input", () => {
    const isOneTime = limit.control.value.trim() === "1";
    if (confirm.control.checked === wasOneTime) confirm.control.checked = isOneTime;
    wasOneTime = isOneTime;
  });

  const read = () => ({
    startsAt: start.peek(),
    maxVisits: limit.control.value.trim(),
    confirm: confirm.control.checked,
    fallbackUrl: fallback.control.value.trim() || null,
  });

  /** @param {typeof before} values */
  function write(values) {
    start.write(values.startsAt);
    limit.control.value = values.maxVisits;
    wasOneTime = values.maxVisits === "1";
    confirm.control.checked = values.confirm;
    fallback.control.value = values.fallbackUrl ?? "";
  }

  write(before);
  const fields = [start, limit, password, fallback];
  const elements = [...fields, confirm, ...(first?.hasPassword ? [removal] : [])].map(({ element }) => element);
  const element = folded("Start, limit and password", h("div", { class: "field-grid" }, ...elements));
  element.open = Boolean(first?.hasPassword) || Object.values(before).some(Boolean);
  return {
    fields,
    element,
    changed() {
      start.read();
      const typed = read();
      typed.fallbackUrl &&= complete(typed.fallbackUrl);
      if (!/^\d*$/.test(typed.maxVisits)) throw refusal(limit, "Give a whole number, in digits alone.");
      if (password.control.value && removal.control.checked) throw refusal(password, "Give a new password or remove it, not both.");
      const changed = changes(before, typed);
      // Without `confirm`, a new limit would decide that itself.
      if ("maxVisits" in changed) Object.assign(changed, { maxVisits: typed.maxVisits ? Number(typed.maxVisits) : null, confirm: typed.confirm });
      if (password.control.value || removal.control.checked) changed.password = password.control.value || null;
      return changed;
    },
    /** @param {Link} link */
    rebase(link) {
      write({ ...valuesOf(link), ...changes(before, read()) });
      before = valuesOf(link);
    },
  };
}

/** @param {Link} [link] */
const valuesOf = (link) => ({
  startsAt: link?.startsAt ?? null,
  maxVisits: String(link?.maxVisits ?? ""),
  confirm: link?.confirm ?? false,
  fallbackUrl: link?.fallbackUrl ?? null,
});
