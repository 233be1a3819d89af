// Shows the screen that the address and the account call for.

/** @import { Screen } from "./routes.js" */
import { account, accountEvents, actFor, followOtherTabs, hasRole, identify, mayActFor } from "./account.js";
import { forgetAttempts } from "./api/call.js";
import { closeDialogs } from "./components/dialog.js";
import { navigation } from "./components/navigation.js";
import { askForNewKey } from "./components/sign-in.js";
import { failed, loading } from "./components/states.js";
import { clearToasts, toast, toasts } from "./components/toast.js";
import { fill, focusHeading, h, spoken } from "./dom.js";
import { isProblem, Problem } from "./http.js";
import { forgetEverything } from "./known.js";
import { ownerName } from "./names.js";
import { leavePlace, notePlace, place, returnToPlace } from "./place.js";
import { currentRoute, withFilters } from "./routes.js";
import { fetchScreen, screenFor } from "./screens.js";
import { onOtherTab } from "./tabs.js";
import { notify, watch } from "./views.js";

const RECHECK_MS = 30_000;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = h("nav", { "aria-label": "Main" });
/** Only the latest screen that was asked for is shown. */
let shows = 0;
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
  for (const forget of [forgetEverything, forgetAttempts, clearToasts]) forget();
  closeDialogs({ all: true });
  show();
});
accountEvents.addEventListener("revoked", (event) => {
  if (account.isKnown) askForNewKey(/** @type {CustomEvent<boolean>} */ (event).detail);
});

onOtherTab("change", recheck);
for (const event of ["focus", "online", "pageshow"]) addEventListener(event, recheck);
document.addEventListener("visibilitychange", recheck);
setInterval(() => document.hasFocus() && recheck(), RECHECK_MS);
show();

function startAfresh() {
  forgetEverything();
  show();
}

async function show() {
  const turn = ++shows;
  leavePlace();
  const isShared = currentRoute().section === "shared";
  // Its modules come while the server is asked who is here.
  fetchScreen(currentRoute());
  fill(main, loading());
  try {
    if (!account.isKnown && !account.isRevoked && !isShared) {
      fill(nav);
      await identify();
    }
    if (account.isKnown && !isShared) await claimEntry();
    const make = await screenFor(currentRoute());
    if (turn === shows) present(make(), isShared);
  } catch (error) {
    // A browser does not ask again for a module that has failed.
    const retry = isProblem(error, "not-loaded") ? () => location.reload() : show;
    if (turn === shows) fill(main, h("h1", {}, spoken("Linklet")), failed(error, retry));
    if (!(error instanceof Problem)) throw error;
  }
}

/** @type {(screen: Screen, isShared: boolean) => Promise<void>} */
async function present({ title, content, ready }, isShared) {
  shownFor = account.isKnown ? whoIsHere() : "";
  document.title = `${title} · Linklet`;
  fill(nav, ...(account.isKnown && !isShared ? navigation(currentRoute().section) : []));
  fill(main, content);
  // Parts that outlive their screen, such as the form for a new link, heard no news while they were away.
  notify("account");
  for (const tab of document.querySelectorAll(".tabs [aria-current]")) tab.scrollIntoView({ block: "nearest", inline: "center" });
  scrollTo(0, 0);
  // Moving the focus is what tells a screen reader that the screen has changed.
  const start = content.querySelector("[data-start]");
  if (start instanceof HTMLElement) start.focus();
  else focusHeading();
  await ready;
  if (content.isConnected) returnToPlace();
}

/** Makes this entry of the history the current user's, without what an earlier one left in it. */
async function claimEntry() {
  const owner = user();
  if (place().owner && place().owner !== owner) history.replaceState(null, "", "#/");
  const start = hasRole("viewer") ? "#/links" : "#/";
  notePlace({ owner }, owner && currentRoute().section === "sign-in" ? start : undefined);

  // A colleague's address names the team whose figures they saw.
  const { section, query } = currentRoute();
  const team = query.get("team");
  if (!owner || !team || team === account.me.owner) return;
  if (account.me.person && mayActFor(team)) {
    await actFor(team);
    forgetEverything();
    toast(`You are now in ${ownerName(team)}`);
  } else if (account.me.admin) notePlace({}, withFilters(`#/${section}`, { owner: team, ...Object.fromEntries(query), team: "" }));
}

/** Reads again whatever is on the screen, since someone else may have changed it. */
function recheck() {
  if (currentRoute().section === "shared") return document.hidden || notify("stale");
  followOtherTabs();
  if (!account.isKnown || account.isRevoked || document.hidden) return;
  if (account.key || account.me.signInUrl) identify().catch(() => {});
  notify("stale");
}
