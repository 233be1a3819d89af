// Who is in a team. Those who do not manage it see their own place in it.

/** @import { Member } from "../types.js" */
import { account, hasRole, identify } from "../account.js";
import { knownOwners, listMembers, listPeople, listTeams, mayHandOver, removeMember, setMember } from "../api/teams.js";
import { button, iconButton } from "../components/button.js";
import { copyButton } from "../components/copy-button.js";
import { formDialog } from "../components/dialog.js";
import { field, input, select, suggestions, VERBATIM } from "../components/field.js";
import { form, refusal, required, submitButton } from "../components/form.js";
import { openTransfer } from "../components/handover.js";
import { announce, clipped, liveList, plainRow } from "../components/live-list.js";
import { empty } from "../components/states.js";
import { h } from "../dom.js";
import { isPersonal, ownerName, ROLES } from "../names.js";
import { withFilters } from "../routes.js";
import { view } from "../views.js";
import { capital } from "../wording.js";

/** @param {import("../routes.js").Route} route */
export function screen({ query }) {
  const { admin, signInUrl } = account.me;
  const owner = (admin && query.get("owner")) || account.me.owner || "";
  const hasMembers = Boolean(signInUrl) && hasRole("manager", owner) && !isPersonal(owner);
  const list = hasMembers ? memberList(owner) : undefined;
  const content = h("div", {},
    h("div", { class: "heading" },
      h("h1", {}, h("bdi", {}, ownerName(owner))),
      h("div", { class: "buttons" },
        mayHandOver(owner) && button("Hand all links over", { onclick: () => openTransfer(owner) }),
        hasMembers && button("Add member", { class: "button primary", onclick: () => openAdder(owner) }, "plus"),
      ),
    ),
    list?.element ?? noMembers(owner),
    admin && otherTeam(),
    myself(),
  );
  return { title: "Team", content, ready: list?.load() };
}

/** @param {string} owner */
const memberList = (owner) =>
  liveList({
    label: "Members",
    read: () => listMembers(owner),
    row: (member) =>
      plainRow(
        [clipped(member.name), h("span", { class: "badge" }, capital(member.role))],
        [clipped(isGroup(member) ? "Everyone in this group" : member.email)],
        iconButton("Change the role of", member.name, { "data-control": "edit", onclick: () => openRole(owner, member) }, "edit"),
        iconButton("Remove", member.name, { "data-control": "remove", onclick: () => confirmRemoval(owner, member) }, "trash"),
      ),
    below: (members) => !members.length && empty("person", "No members yet", "Add a group of your sign-in provider, or single people."),
  });

/** @param {Member} member */
const isGroup = ({ id }) => id.startsWith("group:");

/** @param {string} owner */
function noMembers(owner) {
  if (isPersonal(owner)) return empty("person", "One person’s own space", "Its links are seen by that person and by admins. Choose a team at the top of the page to work with others.");
  if (!account.me.signInUrl) return empty("key", "This team works through keys", "Teams have members once the operator turns on sign-in.");
  const roles = account.me.teams.find((team) => team.owner === owner)?.roles ?? [];
  return empty("person", `Your role here is ${roles.join(" and ")}`, "A manager of the team can change that.");
}

/** @param {string} owner */
function openAdder(owner) {
  const kind = field("Kind", select("kind", [["", "A person"], ["group:", "A group"]], ""));
  const who = field("Who", input("member", VERBATIM), {
    subject: "This",
    hint: "A person’s email address or id, once they have signed in; or a group’s name, as your provider writes it.",
  });
  const role = field("Role", select("role", ROLES, "editor"));
  const suggest = suggestions(who);
  // Only an admin may know who has signed in.
  if (account.me.admin) listPeople("").then(({ items }) => suggest(items.filter((it) => !it.removedAt).map(({ id, email, name }) => [email ?? id, name])), () => {});
  formDialog({
    title: `Add to ${owner}`,
    subject: `Adding a member to ${owner}`,
    body: [h("div", { class: "field-grid" }, kind.element, role.element, who.element)],
    fields: [who, role],
    action: "Add",
    async submit() {
      const wanted = role.control.value;
      const member = await setMember(owner, kind.control.value + required(who, "Say whom to add."), { role: wanted, keepRole: true });
      if (member.role !== wanted) throw refusal(who, `${member.name} is in this team already, as ${member.role}, and stays that. To change a role, use the pencil in the list.`);
      return member;
    },
    done: ({ name }) => tell(`Added ${name}`),
  });
}

/**
 * @param {string} owner
 * @param {Member} member
 */
function openRole(owner, member) {
  const role = field("Role", select("role", ROLES, member.role));
  formDialog({
    title: `The role of ${member.name}`,
    subject: `Changing the role of ${member.name}`,
    body: [role.element],
    fields: [role],
    action: "Save",
    submit: () => setMember(owner, member.id, { role: role.control.value }),
    done: () => tell(`Saved the role of ${member.name}`),
  });
}

/**
 * @param {string} owner
 * @param {Member} member
 */
function confirmRemoval(owner, member) {
  formDialog({
    title: "Remove this member?",
    subject: `Removing ${member.name}`,
    body: [
      h("p", {}, h("strong", {}, member.name), ` will lose this role in ${owner}. A role through another group stays, and so do the links and keys that they made for the team.`),
      member.id === account.me.person?.id && h("p", { class: "notice" }, "This is you."),
    ],
    action: "Remove",
    look: "danger",
    submit: () => removeMember(owner, member.id),
    done: () => tell(`Removed ${member.name}`),
  });
}

/** @param {string} news */
function tell(news) {
  announce(news);
  listTeams();
  identify().catch(() => {});
}

function otherTeam() {
  const name = field("Another team", input("owner", VERBATIM), { hint: "A new name makes a new team, once it has a member.", beside: submitButton("Open", "") });
  const suggest = suggestions(name);
  view(name.element, "account", () => suggest(knownOwners().filter((owner) => !isPersonal(owner))));
  listTeams();
  const submit = async () => location.assign(withFilters("#/team", { owner: required(name, "Give the team’s name.") }));
  return h("section", { class: "section" }, form({ subject: "Opening a team", fields: [name], submit }, name.element));
}

function myself() {
  const { person } = account.me;
  return person && h("section", { class: "section", "aria-label": "You" },
    h("h2", {}, "You"),
    h("p", { class: "hint" }, "A manager adds you to a team by your email address or by this id."),
    h("ul", { class: "card rows" }, plainRow([clipped(person.name)], [clipped(person.email), h("code", {}, person.id)], copyButton(person.id, { object: "your id" }))),
  );
}
