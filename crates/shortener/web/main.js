// Shows the screen that the address and the account call for.

/** @import { Screen } from "./routes.js" */
import { account, accountEvents, identify } from "./account.js";
import { navigation } from "./components/navigation.js";
import { deadEnd, failed, loading } from "./components/states.js";
import { toasts } from "./components/toast.js";
import { fill, focusHeading, h, spoken } from "./dom.js";
import { currentRoute } from "./routes.js";
import { homeScreen } from "./screens/home.js";
import { keysScreen } from "./screens/keys.js";
import { linkScreen } from "./screens/link.js";
import { linksScreen } from "./screens/links.js";
import { signInScreen } from "./screens/sign-in.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = h("nav", { "aria-label": "Main" });
let lastList = "#/links";

document.querySelector("header")?.append(nav);
document.body.append(toasts);
addEventListener("hashchange", ({ oldURL }) => {
  lastList = /#\/links(\?.*)?$/.exec(oldURL)?.[0] ?? "#/links";
  show();
});
accountEvents.addEventListener("signout", () => {
  lastList = "#/links";
  show();
});
show();

async function show() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  if (!account.isKnown) {
    fill(main, loading());
    try {
      await identify();
    } catch (error) {
      fill(main, h("h1", {}, spoken("Linklet")), failed(error, show));
      return;
    }
  }
  if (account.me.owner && currentRoute().section === "sign-in") history.replaceState(null, "", "#/links");
  const route = currentRoute();
  const { title, content } = screenFor(route);
  document.title = `${title} · Linklet`;
  fill(nav, ...navigation(route.section));
  fill(main, content);
  scrollTo(0, 0);

  // Moving the focus is what tells a screen reader that the screen has changed.
  const start = content.querySelector("[data-start]");
  if (start instanceof HTMLElement) start.focus();
  else focusHeading();
}

/**
 * @param {ReturnType<typeof currentRoute>} route
 * @returns {Screen}
 */
function screenFor({ section, item, query }) {
  const { owner, admin } = account.me;
  switch (section) {
    case "":
      return homeScreen();
    case "sign-in":
      return signInScreen(show);
    case "links":
      if (item) return linkScreen(item, lastList);
      return owner ? linksScreen(query) : signInScreen(show);
    case "keys":
      if (!owner) return signInScreen(show);
      return admin ? keysScreen() : deadEnd("For admins only", "It takes an admin key to manage keys.");
    default:
      return deadEnd("No such page", "The address may be mistyped.");
  }
}
