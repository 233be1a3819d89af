// Takedowns, for an admin.

/** @import { Field } from "../components/field.js" */
/** @import { Block } from "../types.js" */
import { blockHost, blockOwner, listBlocks, unblockHost } from "../api/blocks.js";
import { countLinks } from "../api/links.js";
import { button, iconButton } from "../components/button.js";
import { formDialog } from "../components/dialog.js";
import { field, input, VERBATIM } from "../components/field.js";
import { afterTyping } from "../components/filters.js";
import { required, valueOf } from "../components/form.js";
import { receiverField } from "../components/handover.js";
import { announce, clipped, liveList, plainRow } from "../components/live-list.js";
import { empty } from "../components/states.js";
import { fill, h } from "../dom.js";
import { explain } from "../explain.js";
import { count, date } from "../format.js";
import { isProblem, Problem } from "../http.js";
import { actorName } from "../names.js";
import { listRoute } from "../routes.js";

export function screen() {
  const list = liveList({
    label: "Blocked hosts",
    read: async () => (await listBlocks()).reverse(),
    row: blockRow,
    below: (blocks) => !blocks.length && empty("block", "No host is blocked here", "A block stops every link to a host, and to the hosts below it, within two seconds."),
  });
  const content = h("div", {},
    h("div", { class: "heading" },
      h("h1", {}, "Blocks"),
      h("div", { class: "buttons" },
        button("Block an owner", { onclick: openOwnerBlock }),
        button("Block a host", { class: "button primary", onclick: openHostBlock }, "plus"),
      ),
    ),
    list.element,
  );
  return { title: "Blocks", content, ready: list.load() };
}

/** @param {Block} block */
const blockRow = ({ host, reason, createdAt, createdBy }) =>
  plainRow(
    [clipped(host)],
    [
      clipped(reason),
      h("span", {}, `Blocked ${date(createdAt)} by ${actorName(createdBy)}`),
      h("a", { href: listRoute({ owner: "*", targetHost: host }), "aria-label": `Links that lead to ${host}` }, "Links"),
    ],
    iconButton("Unblock", host, { onclick: () => confirmLift(host) }, "unblock"),
  );

function openHostBlock() {
  const host = field("Host", input("host", VERBATIM), { hint: "Such as evil.example. The hosts below it are blocked too." });
  const reason = field("Reason", input("reason"), { hint: "Only admins see it." });
  const stopped = stoppedLinks(host, (targetHost) => ({ owner: "*", targetHost }));
  formDialog({
    title: "Block a host",
    subject: "Blocking a host",
    body: [h("div", { class: "field-grid" }, host.element, reason.element), stopped.element],
    fields: [host, reason],
    action: "Block",
    look: "danger",
    submit: async () => blockHost(await stopped.confirmed("Give the host."), reason.control.value),
    done: (block) => announce(`Blocked ${block.host}`),
  });
}

function openOwnerBlock() {
  const owner = receiverField("Owner", "owner", null);
  const stopped = stoppedLinks(owner, (name) => ({ owner: name }));
  formDialog({
    title: "Block all links of an owner?",
    subject: "Blocking an owner’s links",
    body: [h("p", {}, "Each of their links stops working until an admin unblocks it. To stop them from making new ones, revoke their keys too."), owner.element, stopped.element],
    fields: [owner],
    action: "Block all",
    look: "danger",
    submit: async () => blockOwner(await stopped.confirmed("Give the owner.")),
    done: (blocked) => announce(`Blocked ${count(blocked, "link")}`),
  });
}

/**
 * Says how many links a block would stop, while its subject is typed.
 * @param {Field} subject
 * @param {(value: string) => Record<string, string>} filtersFor
 */
function stoppedLinks(subject, filtersFor) {
  const element = h("p", { class: "preview", role: "status" });
  /** The value that is being counted, and what is known of it. @type {{value: string, links?: number, first?: Promise<void>}} */
  let counting = { value: "" };

  function start() {
    const value = valueOf(subject);
    if (!value || value === counting.value) return;
    /** @type {typeof counting} */
    const own = (counting = { value });
    own.first = new Promise((shown) => {
      countLinks(filtersFor(value), (links, isAll) => {
        if (own !== counting) return false;
        own.links = links;
        const text = isAll ? `This stops ${count(links, "link")}.` : `This stops at least ${count(links, "link")}. Counting on…`;
        fill(element, h("span", { class: links ? "notice" : "hint" }, text));
        shown();
        return element.isConnected;
      }).catch((error) => own === counting && !isProblem(error, "invalid-input") && fill(element, `The links could not be counted. ${explain(error)}`)).finally(shown);
    });
  }

  const startSoon = afterTyping(start);
  subject.element.addEventListener("input", () => {
    counting = { value: "" };
    fill(element);
    startSoon();
  });

  return {
    element,
    /** Whoever is quicker than the count is asked once more, unless it stops no link. @param {string} ifBlank */
    async confirmed(ifBlank) {
      const value = required(subject, ifBlank);
      if (counting.links !== undefined) return value;
      start();
      await counting.first;
      if (counting.links) throw new Problem("unseen", "Nothing is blocked yet. Check the number of links, and confirm again.");
      return value;
    },
  };
}

/** @param {string} host */
function confirmLift(host) {
  formDialog({
    title: "Lift this block?",
    subject: `Unblocking ${host}`,
    body: [h("p", {}, "Links to ", h("strong", {}, host), " will work again, and new ones can be made.")],
    action: "Unblock",
    submit: () => unblockHost(host),
    done: () => announce(`Unblocked ${host}`),
  });
}
