// The links of all teams that are not public, and those that are near a name which leads nowhere.

/** @import { DirectoryEntry } from "../types.js" */
import { account } from "../account.js";
import { createLink, searchDirectory } from "../api/links.js";
import { audienceField, audienceOf } from "../components/audience-field.js";
import { button } from "../components/button.js";
import { copyButton } from "../components/copy-button.js";
import { formDialog } from "../components/dialog.js";
import { field, input } from "../components/field.js";
import { icon } from "../components/icon.js";
import { destination, FOR_WHOM } from "../components/link-parts.js";
import { afterTyping, searchField } from "../components/filters.js";
import { clipped, liveList, plainRow } from "../components/live-list.js";
import { empty } from "../components/states.js";
import { toast } from "../components/toast.js";
import { urlField } from "../components/url-field.js";
import { h } from "../dom.js";
import { count, number, shortName, withoutScheme } from "../format.js";
import { ownerName } from "../names.js";
import { notePlace } from "../place.js";
import { refOf } from "../refs.js";
import { linkRoute, withFilters } from "../routes.js";

const NEAR_MATCHES = 8;

/** @param {import("../routes.js").Route} route */
export function screen({ query }) {
  const near = query.get("near");
  return near ? missingScreen(near, query.get("domain") ?? "") : searchScreen(query.get("q"));
}

/** @param {string | null} first */
function searchScreen(first) {
  const words = searchField("Search", "Search by name, title, tag or destination", first);
  words.control.before(icon("search"));
  words.control.toggleAttribute("data-start");
  let total = 0;
  const list = liveList({
    label: "Directory",
    async read() {
      const found = await searchDirectory({ q: words.control.value });
      total = found.total;
      return found.items;
    },
    row,
    below(links) {
      if (links.length) return links.length < total && h("p", { class: "hint" }, `The ${number(links.length)} most used of ${number(total)}. Search to find the others.`);
      if (words.control.value.trim()) return empty("search", "No links match", "Try other words.");
      return empty("link", "No links yet", "Links appear here when they need a sign-in. Choose that under a link’s options.");
    },
  });
  const oninput = afterTyping(() => {
    if (!words.element.isConnected) return;
    notePlace({}, withFilters("#/directory", { q: words.control.value }));
    list.load();
  });
  const content = h("div", {},
    h("div", { class: "heading" }, h("h1", {}, "Directory")),
    h("div", { class: "filters", role: "search", oninput }, words.element),
    list.element,
  );
  return { title: "Directory", content, ready: list.load() };
}

/**
 * @param {string} name
 * @param {string} domain Empty for the default one.
 */
function missingScreen(name, domain) {
  const { mayCreate, mayUseDefaultDomain, domains, publicUrl } = account.me;
  const shown = `${domain || withoutScheme(publicUrl)}/${name}`;
  const isOpen = mayCreate && (domain ? domains.includes(domain) : mayUseDefaultDomain);
  const create = isOpen && button("Create it", { class: "button primary", onclick: () => openCreator(name, domain, shown) }, "plus");
  const list = liveList({
    label: "Similar links",
    read: async () => (await searchDirectory({ near: name, domain: domain || new URL(publicUrl).hostname, limit: String(NEAR_MATCHES) })).items,
    row,
    below: (links) => h("p", { class: "hint" }, !links.length && "There are none. ", h("a", { href: "#/directory" }, h("u", {}, "Search the directory"))),
  });
  const advice = isOpen ? "You can make it now." : "Your present team cannot make links there. Choose another above, or ask a manager.";
  const content = h("div", {},
    empty("link", `There is no ${shown}`, advice, create, "h1"),
    h("section", { class: "section" }, h("h2", {}, "Did you mean"), h("p", { class: "hint" }, "Links with a similar name."), list.element),
  );
  return { title: "No such link", content, ready: list.load() };
}

/** @type {(alias: string, domain: string, shown: string) => void} */
function openCreator(alias, domain, shown) {
  const target = urlField("Destination", {}, { look: "wide" });
  const title = field("Title", input("title"), { hint: "To find it by later." });
  // Whoever looks for a name in the directory means a link that is in it.
  const audience = audienceField("Who may open it", audienceOf(domain) === "public" ? "signedIn" : "public", "Others are asked to sign in.");
  audience.setDomain(domain);
  const fields = [target, title, audience];
  formDialog({
    title: `Create ${shown}`,
    subject: `Creating ${shown}`,
    body: [h("div", { class: "field-grid" }, ...fields.map(({ element }) => element)), h("p", { class: "hint" }, `Its owner: ${ownerName(account.me.owner ?? "")}.`)],
    fields,
    action: "Create",
    submit: () =>
      createLink({
        longUrl: target.read("Give the URL that this link leads to."),
        alias,
        domain: domain || undefined,
        title: title.control.value.trim(),
        audience: audience.control.value,
      }),
    done(link) {
      toast(`Made ${shortName(link)}`);
      location.replace(linkRoute(refOf(link)));
    },
  });
}

/** @param {DirectoryEntry} link */
function row(link) {
  const { longUrl, title, tags, clicks } = link;
  const element = plainRow(
    [h("a", { class: "clipped", href: link.shortUrl }, shortName(link)), copyButton(link.shortUrl, { object: refOf(link) })],
    [
      title && h("bdi", { class: "title clipped" }, title),
      clipped(link.ownerName && `By ${link.ownerName}`),
      clicks !== null && h("span", {}, count(clicks, "click")),
      link.audience === "owner" && h("span", {}, FOR_WHOM.owner),
      tags.length > 0 && h("span", { class: "tags" }, ...tags.map((tag) => h("span", { class: "tag" }, tag))),
    ],
  );
  if (longUrl) element.querySelector(".row-name")?.after(destination({ longUrl }));
  return element;
}
