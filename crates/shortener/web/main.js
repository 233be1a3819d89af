// Shows the screen that the address and the account call for.

/** @import { Screen } from "./routes.js" */
import { account, accountEvents, followOtherTabs, hasRole, identify } from "./account.js";
import { forgetAttempts } from "./api/call.js";
import { closeDialogs } from "./components/dialog.js";
import { moreTabs, navigation } from "./components/navigation.js";
import { askForNewKey } from "./components/sign-in.js";
import { deadEnd, failed, loading } from "./components/states.js";
import { clearToasts, toasts } from "./components/toast.js";
import { fill, focusHeading, h, spoken } from "./dom.js";
import { forgetEverything } from "./known.js";
import { leavePlace, notePlace, place, returnToPlace } from "./place.js";
import { currentRoute } from "./routes.js";
import { activityScreen } from "./screens/activity.js";
import { blocksScreen } from "./screens/blocks.js";
import { clicksScreen } from "./screens/clicks.js";
import { directoryScreen } from "./screens/directory.js";
import { domainsScreen } from "./screens/domains.js";
import { forgetDraft, forgetResult, homeScreen } from "./screens/home.js";
import { importScreen } from "./screens/import.js";
import { keysScreen } from "./screens/keys.js";
import { linkScreen } from "./screens/link.js";
import { linksScreen } from "./screens/links.js";
import { peopleScreen } from "./screens/people.js";
import { sharedReportScreen } from "./screens/shared-report.js";
import { sharingScreen } from "./screens/sharing.js";
import { signInScreen } from "./screens/sign-in.js";
import { teamScreen } from "./screens/team.js";
import { webhooksScreen } from "./screens/webhooks.js";
import { onOtherTab } from "./tabs.js";
import { notify, watch } from "./views.js";

const RECHECK_MS = 30_000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = h("nav", { "aria-label": "Main" });
/** Whom the screen was made for. */
let shownFor = "";
const whoIsHere = () => JSON.stringify([account.me.owner, account.me.admin, account.me.person?.id, hasRole("viewer"), hasRole("creator"), hasRole("editor"), hasRole("manager")]);
/** Stays the same when a person switches teams. */
const user = () => account.me.person?.id ?? account.me.owner;

// Someone else may have given the account another role, or taken it out of the team.
document.querySelector("header")?.append(watch(nav, "account", () => shownFor && shownFor !== whoIsHere() && startAfresh()));
document.body.append(toasts);

addEventListener("hashchange", ({ oldURL }) => {
  if (!history.state) notePlace({ from: new URL(oldURL).hash });
  closeDialogs();
  show();
});
accountEvents.addEventListener("signin", () => {
  notePlace({ owner: user() });
  notify("signed-in");
  if (shownFor === whoIsHere()) return notify("account", "stale");
  forgetEverything();
  show();
});
accountEvents.addEventListener("switch", () => {
  const { section } = currentRoute();
  // A link, or a filter, of one team means nothing in another. The directory is the same for all.
  notePlace({ rows: 0, scrollY: 0 }, section === "directory" ? undefined : `#/${section}`);
  startAfresh();
});
accountEvents.addEventListener("signout", () => {
  for (const forget of [forgetEverything, forgetAttempts, forgetDraft, clearToasts]) forget();
  closeDialogs({ all: true });
  show();
});
accountEvents.addEventListener("revoked", (event) => {
  if (account.isKnown) askForNewKey(/** @type {CustomEvent<boolean>} */ (event).detail);
});

onOtherTab("change", recheck);
for (const event of ["focus", "online"]) addEventListener(event, recheck);
document.addEventListener("visibilitychange", recheck);
setInterval(() => document.hasFocus() && recheck(), RECHECK_MS);
show();

function startAfresh() {
  forgetEverything();
  forgetResult();
  show();
}

async function show() {
  leavePlace();
  const isShared = currentRoute().section === "shared";
  if (!account.isKnown && !account.isRevoked && !isShared) {
    fill(nav);
    fill(main, loading());
    try {
      await identify();
    } catch (error) {
      return fill(main, h("h1", {}, spoken("Linklet")), failed(error, show));
    }
  }
  if (account.isKnown && !isShared) claimEntry();
  const route = currentRoute();
  const { title, content, ready } = isShared ? sharedReportScreen(route.item) : account.isKnown ? screenFor(route) : signInScreen();
  shownFor = account.isKnown ? whoIsHere() : "";
  document.title = `${title} · Linklet`;
  fill(nav, ...(account.isKnown && !isShared ? navigation(route.section) : []));
  fill(main, content);
  scrollTo(0, 0);

  // Moving the focus is what tells a screen reader that the screen has changed.
  const start = content.querySelector("[data-start]");
  if (start instanceof HTMLElement) start.focus();
  else focusHeading();
  await ready;
  if (content.isConnected) returnToPlace();
}

/** Makes this entry of the history the current user's, without what an earlier one left in it. */
function claimEntry() {
  const owner = user();
  if (place().owner && place().owner !== owner) history.replaceState(null, "", "#/");
  const start = hasRole("viewer") ? "#/links" : "#/";
  notePlace({ owner }, owner && currentRoute().section === "sign-in" ? start : undefined);
}

/**
 * @param {ReturnType<typeof currentRoute>} route
 * @returns {Screen}
 */
function screenFor({ section, item, query }) {
  const { owner, admin } = account.me;
  /** @type {(isAllowed: boolean, screen: () => Screen, title: string, why: string) => Screen} */
  const only = (isAllowed, screen, title, why) => (isAllowed ? screen() : owner ? deadEnd(title, why) : signInScreen());
  /** @type {(screen: () => Screen, task: string) => Screen} */
  const forAdmins = (screen, task) => only(admin, screen, "For admins only", `It takes an admin to ${task}.`);
  /** @type {(screen: () => Screen, task: string) => Screen} */
  const forManagers = (screen, task) => only(hasRole("manager"), screen, "For managers only", `It takes a manager or an admin to ${task}.`);
  /** @type {(screen: () => Screen) => Screen} */
  const forViewers = (screen) => only(hasRole("viewer"), screen, "Not for your role", "You can make links here, but not list them.");
  /** @type {(screen: () => Screen) => () => Screen} */
  const underMore = (screen) => () => {
    const made = screen();
    made.content.prepend(moreTabs(section));
    return made;
  };
  switch (section) {
    case "":
      return homeScreen();
    case "sign-in":
      return signInScreen();
    case "links":
      if (item) return linkScreen(item);
      return forViewers(() => linksScreen(query));
    case "clicks":
      return forViewers(() => clicksScreen(query));
    case "directory":
      return owner ? directoryScreen(query) : signInScreen();
    case "keys":
      return forManagers(keysScreen, "manage keys");
    case "team":
      return account.me.person ? underMore(() => teamScreen(query))() : forManagers(underMore(() => teamScreen(query)), "manage a team");
    case "activity":
      return forViewers(underMore(activityScreen));
    case "sharing":
      return only(hasRole("editor"), underMore(sharingScreen), "Not for your role", "It takes an editor to share reports.");
    case "webhooks":
      return forManagers(underMore(webhooksScreen), "manage webhooks");
    case "blocks":
      return forAdmins(underMore(blocksScreen), "block hosts");
    case "people":
      return forAdmins(underMore(peopleScreen), "manage people");
    case "domains":
      return forAdmins(domainsScreen, "manage domains");
    case "import":
      return forManagers(importScreen, "import links");
    default:
      return deadEnd("No such page", "The address may be mistyped.");
  }
}

/** Reads again whatever is on the screen, since someone else may have changed it. */
function recheck() {
  if (currentRoute().section === "shared") return document.hidden || notify("stale");
  followOtherTabs();
  if (!account.isKnown || account.isRevoked || document.hidden) return;
  if (account.key || account.me.signInUrl) identify().catch(() => {});
  notify("stale");
}
