// Which screen an address leads to, and who may see it. Each screen's modules are loaded when it is first opened.

/** @import { Route, Screen } from "./routes.js" */
import { account, hasRole } from "./account.js";
import { moreTabs } from "./components/navigation.js";
import { deadEnd } from "./components/states.js";
import { ownerName } from "./names.js";
import { loaded } from "./requests.js";

/** @typedef {() => Promise<{screen: (route: Route) => Screen}>} Load */
/** The title and the text of a refusal, or else falsy. @typedef {() => [string, string] | false} Guard */

/** @type {(isAllowed: () => unknown, title: string, why: string) => Guard} */
const only = (isAllowed, title, why) => () => !isAllowed() && [title, why];
/** @param {string} task */
const forAdmins = (task) => only(() => account.me.admin, "For admins only", `It takes an admin to ${task}.`);
/** @param {string} task */
const forManagers = (task) => only(() => hasRole("manager"), "For managers only", `It takes a manager or an admin to ${task}.`);
const forViewers = only(() => hasRole("viewer"), "Not for your role", "You can make links here, but not list them.");
const forEditors = only(() => hasRole("editor"), "Not for your role", "It takes an editor to share reports.");
const forAnyoneSignedIn = () => /** @type {false} */ (false);

const signIn = () => import("./screens/sign-in.js");

/** One without a guard needs no sign-in. @type {Map<string, [Load, Guard?]>} */
const SCREENS = new Map([
  ["", [() => import("./screens/home.js")]],
  ["sign-in", [signIn]],
  ["shared", [() => import("./screens/shared-report.js")]],
  ["links/", [() => import("./screens/link.js")]],
  ["links", [() => import("./screens/links.js"), forViewers]],
  ["clicks", [() => import("./screens/clicks.js"), forViewers]],
  ["directory", [() => import("./screens/directory.js"), forAnyoneSignedIn]],
  ["keys", [() => import("./screens/keys.js"), forManagers("manage keys")]],
  ["domains", [() => import("./screens/domains.js"), forAdmins("manage domains")]],
  ["import", [() => import("./screens/import.js"), forManagers("import links")]],
  ["team", [() => import("./screens/team.js"), () => !account.me.person && forManagers("manage a team")()]],
  ["activity", [() => import("./screens/activity.js"), forViewers]],
  ["sharing", [() => import("./screens/sharing.js"), forEditors]],
  ["webhooks", [() => import("./screens/webhooks.js"), forManagers("manage webhooks")]],
  ["people", [() => import("./screens/people.js"), forAdmins("manage people")]],
  ["blocks", [() => import("./screens/blocks.js"), forAdmins("block hosts")]],
]);

/** @param {Route} route */
const entryFor = ({ section, item }) => (item && SCREENS.get(`${section}/`)) || SCREENS.get(section);

/** A failure is told once the screen is needed. @param {Route} route */
export const fetchScreen = (route) => void entryFor(route)?.[0]().catch(() => {});

/**
 * Gives a way to make the screen.
 * @param {Route} route
 * @returns {Promise<() => Screen>}
 */
export async function screenFor(route) {
  const [load, guard] = entryFor(route) ?? [];
  if (!load) return () => deadEnd("No such page", "The address may be mistyped.");
  const needsSignIn = route.section !== "shared" && (!account.isKnown || (guard && !account.me.owner));
  const refusal = !needsSignIn && guard && (otherTeam(route) || guard());
  if (refusal) return () => deadEnd(...refusal);

  const { screen } = await loaded(needsSignIn ? signIn() : load());
  return () => {
    const made = screen(route);
    if (!needsSignIn) made.content.prepend(moreTabs(route.section) || "");
    return made;
  };
}

/** @type {(route: Route) => ReturnType<Guard>} */
function otherTeam({ query }) {
  const team = query.get("team");
  return team !== null && team !== account.me.owner && ["For another team", `This address is for ${ownerName(team)}, and you are not in that. Ask one of its managers.`];
}
