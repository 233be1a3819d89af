// The fields that narrow an owner's links and events, in a list and in statistics.

import { account, callerId } from "../account.js";
import { listOwnersAndPeople, ownersToChoose } from "../api/teams.js";
import { knownActors, knownPeople } from "../known.js";
import { actorName, ownerName } from "../names.js";
import { capital } from "../wording.js";
import { domainField } from "./domain-field.js";
import { field, liveSelect } from "./field.js";
import { searchField } from "./filters.js";
import { suggestTags } from "./tag-field.js";

/** @param {URLSearchParams} query */
export function listFilters(query) {
  const { admin, person } = account.me;
  const tag = searchField("Tag", "Filter by tag", query.get("tag"));
  const owner = ownerFilter(query, [["", person ? "This team" : "My links"], ["*", "All owners"]]);
  const domain = domainField((host) => [["", "All domains"], [host, host]], { chosen: query.get("domain") ?? "", look: "unlabelled" });
  suggestTags(tag, () => owner.control.value, (name) => name);
  return {
    tag,
    fields: [tag, domain, admin && owner],
    read: () => ({ tag: tag.control.value.trim(), owner: owner.control.value, domain: domain.control.value }),
  };
}

/**
 * For admins. Anyone else has it empty.
 * @param {URLSearchParams} query
 * @param {[value: string, label: string][]} first
 */
export function ownerFilter(query, first) {
  const chosen = (account.me.admin && query.get("owner")) || "";
  listOwnersAndPeople();
  /** @type {(owner: string) => [string, string]} */
  const choice = (owner) => [owner, ownerName(owner)];
  return field("Owner", liveSelect("owner", chosen, () => [...first, ...ownersToChoose().map(choice)], ownerName), { look: "unlabelled" });
}

/**
 * The people and keys that are known by now, by name.
 * @param {string} label
 * @param {string} chosen
 */
export function actorFilter(label, chosen) {
  /** @returns {[string, string][]} */
  function choices() {
    const actors = [...knownActors()].map(([id, actor]) => /** @type {const} */ ([id, capital(actorName(actor))]));
    const others = new Map([...actors, ...[...knownPeople()].flatMap(([id, name]) => (name ? [/** @type {const} */ ([id, name])] : []))]);
    return [["", "By anyone"], [callerId() ?? "", account.me.person ? "By me" : "By this key"], ...[...others].sort((a, b) => a[1].localeCompare(b[1]))];
  }
  return field(label, liveSelect("actor", chosen, choices, () => "Someone else"), { look: "unlabelled" });
}
