// Everyone who has signed in, for an admin.

/** @import { Person } from "../types.js" */
import { account } from "../account.js";
import { erasePerson, listKeysOf, listPeople, removePerson, restorePerson, transferLinks } from "../api/teams.js";
import { iconButton } from "../components/button.js";
import { formDialog } from "../components/dialog.js";
import { checkbox } from "../components/field.js";
import { valueOf } from "../components/form.js";
import { openTransfer, receiverField } from "../components/handover.js";
import { afterTyping, searchField } from "../components/filters.js";
import { announce, clipped, liveList, plainRow } from "../components/live-list.js";
import { empty } from "../components/states.js";
import { h } from "../dom.js";
import { count, date, number } from "../format.js";
import { keyName, ownerName } from "../names.js";
import { afterDoing, perform } from "../requests.js";
import { listRoute } from "../routes.js";

const ERASURE = "They go from every link, key and event. This cannot be undone.";

export function screen() {
  const words = searchField("Search", "Search people", "");
  let total = 0;
  const list = liveList({
    label: "People",
    async read() {
      const found = await listPeople(words.control.value);
      total = found.total;
      return found.items;
    },
    row: personRow,
    below: (people) =>
      people.length
        ? people.length < total && h("p", { class: "hint" }, `The first ${number(people.length)} of ${number(total)}. Search to find the others.`)
        : empty("person", "Nobody found", "People appear here once they have signed in."),
  });
  const content = h("div", {},
    h("div", { class: "heading" }, h("h1", {}, "People")),
    h("div", { class: "filters", role: "search", oninput: afterTyping(list.load) }, words.element),
    list.element,
  );
  return { title: "People", content, ready: list.load() };
}

/** @param {Person} person */
function personRow(person) {
  const { id, name, removedAt } = person;
  const letBackIn = () => restorePerson(id).then(() => announce(`${name} may sign in again`));
  const restore = iconButton("Restore", name, { "data-control": "remove", onclick: () => perform(restore, `Restoring ${name}`, letBackIn) }, "restore");
  const remove = iconButton("Remove", name, { "data-control": "remove", disabled: id === account.me.person?.id, onclick: () => perform(remove, `Reading the keys of ${name}`, () => confirmRemoval(person)) }, "trash");
  return plainRow(
    [clipped(name), person.admin && h("span", { class: "badge" }, "Admin"), removedAt && h("span", { class: "badge warning" }, "Removed")],
    [
      clipped(person.email),
      !person.email && h("code", { title: "Their id, by which a manager adds them to a team" }, id),
      !person.erased && h("span", {}, `Signed in ${date(person.signedInAt)}`),
      clipped(person.groups.length ? `Groups: ${person.groups.join(", ")}` : null),
      h("a", { href: listRoute({ owner: person.ownSpace }), "aria-label": `Own links of ${name}` }, "Own links"),
    ],
    iconButton("Hand over the links of", name, { "data-control": "links", onclick: () => openTransfer(person.ownSpace, name) }, "leadsTo"),
    removedAt ? restore : remove,
    removedAt && !person.erased && iconButton("Erase", name, { "data-control": "erase", onclick: () => confirmErasure(person) }, "erase"),
  );
}

/** @param {Person} person */
async function confirmRemoval({ id, name, ownSpace }) {
  const teamKeys = (await listKeysOf(id)).filter(({ owner }) => owner !== ownSpace);
  const boxes = new Map(teamKeys.map((key) => {
    const label = `Keep ${keyName(key).replace("key", key.admin ? "admin key" : "key")} of ${ownerName(key.owner)}`;
    return [key.id, checkbox(label, key.lastUsedAt ? `Last used ${date(key.lastUsedAt)}.` : "Never used.")];
  }));
  const erasure = checkbox("Erase their name and address too", ERASURE);
  const to = receiverField("Hand their own links to", "to", ownSpace, { hint: "They go on working either way.", blank: "Nobody: they stay theirs" });
  formDialog({
    title: "Remove this person?",
    subject: `Removing ${name}`,
    body: [
      h("p", {}, h("strong", {}, name), " will be signed out, leave every team, and be unable to sign in. Their own keys end, and their webhooks are switched off."),
      boxes.size > 0 && h("p", {}, "They may know these keys, which end too unless you keep them."),
      ...[...boxes.values()].map(({ element }) => element),
      to.element,
      erasure.element,
    ],
    fields: [to],
    action: "Remove",
    look: "danger",
    async submit() {
      await removePerson(id, [...boxes].filter(([, { control }]) => control.checked).map(([key]) => key));
      if (erasure.control.checked) await afterDoing(`${name} was removed.`, erasePerson(id));
      const team = valueOf(to);
      return team && `, and handed over ${count(await afterDoing(`${name} was removed.`, transferLinks(ownSpace, team)), "link")}`;
    },
    done: (more) => announce(`${erasure.control.checked ? "Erased" : "Removed"} ${name}${more}`),
  });
}

/** @param {Person} person */
function confirmErasure({ id, name }) {
  formDialog({
    title: "Erase this person?",
    subject: `Erasing ${name}`,
    body: [h("p", {}, "This erases the name and the address of ", h("strong", {}, name), `. ${ERASURE}`)],
    action: "Erase for good",
    look: "danger",
    submit: () => erasePerson(id),
    done: () => announce(`Erased ${name}`),
  });
}
