// A link's rules and its split.

/** @import { Child } from "../dom.js" */
/** @import { Link, Portion, Rule } from "../types.js" */
/** @import { Field } from "./field.js" */
import { h } from "../dom.js";
import { Problem } from "../http.js";
import { conditions } from "./conditions.js";
import { field, folded, input, VERBATIM } from "./field.js";
import { changes } from "./form.js";
import { itemList } from "./item-list.js";

const MAX_WEIGHT = 2 ** 32 - 1;

/**
 * @param {Field} target
 * @param {{first?: Link, beside?: Child, complete: (url: string) => string}} more `complete` gives what is saved of a URL that was typed.
 */
export function routingFields(target, { first, beside, complete }) {
  const rules = itemList({ name: "rules", noun: "Rule", max: 50, blank: () => ({ when: {}, longUrl: "" }), item: rule });
  /** The first share starts as the destination, which a split replaces. @param {number} count */
  const blank = (count) => ({ longUrl: count ? "" : target.control.value.trim(), weight: 1 });
  const split = itemList({ name: "split", noun: "Share", max: 10, blank, item: share });
  const notice = target.element.appendChild(h("p", { class: "notice" }, "This link has a split, so visitors go to its shares instead of this address. They are under “Rules and split”."));
  const showNotice = () => (notice.hidden = split.read().length === 0);
  split.field.element.addEventListener("input", showNotice);
  const read = () => ({ rules: rules.read(), split: split.read() });

  /** @param {Partial<ReturnType<typeof read>>} [values] */
  function write(values) {
    rules.write(values?.rules ?? []);
    split.write(values?.split ?? []);
    showNotice();
  }

  write(first);
  let before = read();
  const element = folded("Rules and split",
    h("div", { class: "routing" },
      h("div", {},
        h("p", { class: "hint" }, "The first rule whose conditions all hold picks the visitor’s page."),
        rules.field.element,
        h("p", { class: "hint" }, "Visitors that no rule takes are divided among the shares, by weight. Without any, they get the link’s own destination."),
        split.field.element,
      ),
      beside,
    ),
  );
  element.open = before.rules.length + before.split.length > 0;
  return {
    fields: [rules.field, split.field],
    element,
    read,
    write,
    /** @param {typeof before} values */
    holds: (values) => !element.querySelector(":invalid") && Object.keys(changes(values, read())).length === 0,
    changed() {
      const typed = read();
      const place = typed.split.findIndex(({ weight }) => !Number.isInteger(weight) || weight < 0 || weight > MAX_WEIGHT);
      if (place >= 0) throw new Problem("invalid-input", `Share ${place + 1}: Give its weight as a whole number, such as 1. With 0 it gets no visitors.`, "split");
      for (const item of [...typed.rules, ...typed.split]) item.longUrl = complete(item.longUrl);
      return changes(before, typed);
    },
    /** @param {Link} link */
    rebase(link) {
      const typed = changes(before, read());
      write(link);
      before = read();
      write({ ...before, ...typed });
    },
  };
}

/** @param {string} value */
const urlInput = (value) => field("Goes to", input("url", { ...VERBATIM, inputmode: "url", value }), { look: "wide" });

/** @param {Rule} value */
function rule({ id, when, longUrl }) {
  const [all, url] = [conditions(when), urlInput(longUrl)];
  function read() {
    try {
      return { id, when: all.read(), longUrl: url.control.value.trim() };
    } catch {
      throw new Problem("invalid-input", "Give both a date and a time in each rule, or clear them.", "rules");
    }
  }
  return { elements: [...all.elements, url.element], read };
}

/** @param {Portion} value */
function share({ id, longUrl, weight }) {
  const [url, size] = [urlInput(longUrl), field("Weight", input("weight", { type: "number", min: 0, value: weight }))];
  return { elements: [url.element, size.element], read: () => ({ id, longUrl: url.control.value.trim(), weight: Number(size.control.value || NaN) }) };
}
