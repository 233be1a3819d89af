// What has changed in a team or, for an admin, anywhere.

/** @import { HistoryEvent } from "../types.js" */
import { account, hasRole } from "../account.js";
import { listKeys } from "../api/keys.js";
import { listEvents } from "../api/links.js";
import { eventList } from "../components/event-list.js";
import { field, input, select } from "../components/field.js";
import { filterBar, noteFilters } from "../components/filters.js";
import { actorFilter, ownerFilter } from "../components/list-filters.js";
import { h } from "../dom.js";
import { shortName } from "../format.js";
import { knownActors, knownKey } from "../known.js";
import { keyName, ownerName, personName } from "../names.js";
import { isDate } from "../periods.js";
import { refOf } from "../refs.js";
import { linkRoute } from "../routes.js";
import { capital } from "../wording.js";

/** @type {[string, string][]} */
const OF_LINKS = [
  ["", "All changes"],
  ["link.created", "Links made"],
  ["link.updated", "Links changed"],
  ["link.deleted,link.released,link.erased", "Links deleted"],
  ["link.restored", "Links restored"],
];
/** @type {[string, string][]} */
const OF_A_TEAM = [["member", "Members"], ["key", "Keys"], ["webhook", "Webhooks"], ["report", "Shared reports"]];
/** @type {[string, string][]} */
const OF_ALL = [["person", "People"], ["domain", "Domains"], ["block", "Blocks"]];

/** Where a type's own words would be unclear. @type {Record<string, string>} */
const HEADLINES = {
  "member.created": "Member added",
  "member.updated": "Role changed",
  "member.deleted": "Member removed",
  "key.created": "Key issued",
  "key.deleted": "Key revoked",
  "block.created": "Host blocked",
  "block.deleted": "Host unblocked",
};

/** @param {import("../routes.js").Route} route */
export function screen({ query }) {
  const { admin } = account.me;
  const actor = actorFilter("Who", query.get("actor") ?? "");
  const kinds = [...OF_LINKS, ...(hasRole("manager") ? OF_A_TEAM : []), ...(admin ? OF_ALL : [])];
  const kind = field("Kind", select("type", kinds, query.get("type") ?? ""), { look: "unlabelled" });
  const owner = ownerFilter(query, [["", "All owners"]]);
  /** @type {(label: string, name: string) => ReturnType<typeof field>} */
  const date = (label, name) => field(label, input(name, { type: "date", value: query.get(name) }));
  const [from, to] = [date("From", "from"), date("To", "to")];
  const read = () => ({ actor: actor.control.value, type: kind.control.value, owner: owner.control.value, from: from.control.value, to: to.control.value });

  /** @param {Record<string, string>} page */
  async function list(page) {
    await keys;
    const { from: first, to: last, ...filters } = read();
    return listEvents({ ...filters, since: startOf(first, 0), until: startOf(last, 1), ...page });
  }
  const events = eventList(list, headline);

  function onChange() {
    noteFilters("#/activity", read());
    events.restart();
  }

  noteFilters("#/activity", read());
  // An event of a key has only its id.
  const keys = hasRole("manager") ? listKeys().catch(() => {}) : undefined;
  const bar = filterBar({ filters: [actor, kind, admin && owner, from, to], onChange });
  return { title: "Activity", content: h("div", {}, h("div", { class: "heading" }, h("h1", {}, "Activity")), bar, events.element), ready: events.load() };
}

/** Midnight in the viewer's time zone, so many days after a date. @type {(date: string, days: number) => string} */
function startOf(date, days) {
  if (!isDate(date)) return "";
  const midnight = new Date(`${date}T00:00`);
  midnight.setDate(midnight.getDate() + days);
  return midnight.toISOString();
}

/** @param {HistoryEvent} event */
function headline(event) {
  const { type, link, owner } = event;
  const subject = link ? h("a", { href: linkRoute(refOf(link)) }, shortName(link)) : subjectOf(event);
  return [
    HEADLINES[type] ?? capital(type.replace(".", " ")),
    subject && ": ",
    subject && h("bdi", {}, subject),
    account.me.admin && owner && h("bdi", {}, ` in ${ownerName(owner)}`),
  ];
}

/** Nothing where it has only an id, and the changes say more. @param {HistoryEvent} event */
function subjectOf({ type, subject, changes }) {
  const thing = type.split(".")[0];
  if (thing === "member" || thing === "person") return subject.startsWith("group:") ? `the group ${subject.slice("group:".length)}` : personName(subject);
  const name = changes.name?.to ?? changes.name?.from;
  if (thing === "key") return keyName({ id: subject, name: typeof name === "string" ? name : (knownKey(subject) ?? knownActors().get(subject))?.name });
  return thing !== "webhook" && thing !== "report" && subject;
}
