// The masthead's links, the choice of team, and the way in and out.

import { account, hasRole, signOut, switchTeam } from "../account.js";
import { knownOwners, listTeams } from "../api/teams.js";
import { fill, h, spoken } from "../dom.js";
import { count } from "../format.js";
import { ownerName } from "../names.js";
import { perform } from "../requests.js";
import { view } from "../views.js";
import { button } from "./button.js";
import { field, options, select } from "./field.js";

/** The sections behind the tab "More", as far as the account has any use for them. */
function moreSections() {
  const { admin, signInUrl, person } = account.me;
  /** @type {[section: string, label: string, isOffered: unknown][]} */
  const all = [
    ["team", "Team", person || hasRole("manager")],
    ["activity", "Activity", hasRole("viewer")],
    ["keys", "Keys", hasRole("manager")],
    ["domains", "Domains", admin],
    ["sharing", "Shared reports", hasRole("editor")],
    ["webhooks", "Webhooks", hasRole("manager")],
    ["people", "People", admin && signInUrl],
    ["blocks", "Blocks", admin],
  ];
  return all.filter(([, , isOffered]) => isOffered);
}

/** @param {string} current The section that is shown. */
export function navigation(current) {
  const { owner, person } = account.me;
  if (!owner) return [h("div", { class: "account" }, tab("sign-in", "Sign in", current === "sign-in", "button"))];

  /** @type {(section: string, label: string) => HTMLElement} */
  const main = (section, label) => tab(section, label, section === current);
  const [reads, more] = [hasRole("viewer"), moreSections().map(([section]) => section)];
  const out = button("", { class: "button sign-out", onclick: () => perform(out, "Signing out", signOut) }, "signOut");
  out.append(h("span", {}, "Sign out"));
  const name = person?.name ?? ownerName(owner);
  return [
    h("div", { class: "tabs" },
      main("", "Shorten"),
      reads && main("links", "Links"),
      reads && main("clicks", "Clicks"),
      person && main("directory", "Directory"),
      more[0] && tab(more[0], "More", more.includes(current)),
    ),
    h("div", { class: "account" },
      person && teamSwitch(),
      h("div", { class: "holder" }, h("div", { class: "clipped", title: person?.email ?? name }, spoken("Signed in as "), h("bdi", {}, name)), balance()),
      out,
    ),
  ];
}

/** Nothing, unless it is among them. @param {string} current */
export const moreTabs = (current) =>
  moreSections().some(([section]) => section === current) &&
  h("nav", { class: "tabs more-tabs", "aria-label": "More" }, ...moreSections().map(([section, label]) => tab(section, label, section === current)));

/** @type {(section: string, label: string, isCurrent: boolean, look?: string) => HTMLElement} */
const tab = (section, label, isCurrent, look = "tab") => h("a", { class: look, href: `#/${section}`, "aria-current": isCurrent && "page" }, label);

function teamSwitch() {
  const control = select("team", [], "");
  const draw = () => {
    const current = account.me.owner ?? "";
    fill(control, ...options([...new Set([...knownOwners(), current])].map((owner) => [owner, ownerName(owner)]), current));
  };
  // A switch that fails must not leave another team's name showing.
  control.addEventListener("change", () => perform(control, "Switching teams", () => switchTeam(control.value)).finally(draw));
  view(control, "account", draw);
  listTeams();
  return field("Team", control, { look: "unlabelled team-switch" }).element;
}

function balance() {
  const element = h("div", { class: "hint clipped" });
  return view(element, "account", () => {
    const { key } = account.me;
    fill(element, key?.allowance && `${count(key.remaining ?? 0, "link")} left`);
    element.title = key?.allowance ? `Your allowance is ${key.allowance}` : "";
  });
}
