// The one large field, with the options folded beneath it.

/** @import { Link } from "../types.js" */
/** @import { Field } from "./field.js" */
/** @import { linkOptions } from "./link-options.js" */
import { account } from "../account.js";
import { createLink } from "../api/links.js";
import { h } from "../dom.js";
import { explain } from "../explain.js";
import { isProblem } from "../http.js";
import { loaded, perform } from "../requests.js";
import { view } from "../views.js";
import { button } from "./button.js";
import { domainField } from "./domain-field.js";
import { field, input, REFILLED, VERBATIM } from "./field.js";
import { form, submitButton } from "./form.js";
import { alertToast } from "./toast.js";
import { urlField } from "./url-field.js";

/**
 * @param {object} screen
 * @param {() => void} screen.onSent
 * @param {(link: Link, hasMovedOn: boolean) => void} screen.onCreated `hasMovedOn` if the next URL is being typed.
 */
export function createForm({ onSent, onCreated }) {
  const target = urlField("Long URL", { placeholder: "Paste a long URL", "data-start": true }, {
    subject: "That",
    beside: submitButton("Shorten"),
    look: "large unlabelled",
  });
  const domain = domainField((host) => (account.me.mayUseDefaultDomain || !account.me.domains.length ? [["", host]] : []));
  const alias = field("Alias", input("alias", VERBATIM), { hint: "Your own name in place of a random code." });
  /** @type {Field[]} */
  const fields = [target, domain, alias];
  /** Most links have none, so they are loaded when they are first unfolded. @type {ReturnType<typeof linkOptions> | undefined} */
  let options;
  const followDomain = () => options?.audience.setDomain(domain.control.value);
  domain.control.addEventListener("change", followDomain);
  const grid = view(h("div", { class: "card field-grid" }, domain.element, alias.element), "account", followDomain);
  const more = h("details", { class: "options", ontoggle: () => options ?? perform(grid, "Showing the options", addOptions) }, h("summary", {}, "Options"), grid);

  async function addOptions() {
    options = (await loaded(import("./link-options.js"))).linkOptions(target);
    fields.push(...options.fields);
    grid.append(...options.elements);
    followDomain();
  }

  const element = form({ subject: "Shortening", fields, submit }, target.element);
  // After the form's own error, which then stands right below the button.
  element.append(more);
  /** The URL that is on its way. */
  let sent = "";
  let isNextWaiting = false;
  const hasMovedOn = () => target.control.value.trim() !== sent;
  element.addEventListener("submit", () => (isNextWaiting ||= Boolean(sent) && hasMovedOn()), { capture: true });

  async function submit() {
    const longUrl = target.read("Paste the URL that you want to shorten.");
    const wanted = {
      longUrl: options?.withCampaign(longUrl) ?? longUrl,
      domain: domain.control.value || undefined,
      alias: alias.control.value.trim() || undefined,
      ...options?.changed(),
    };
    const typed = snapshot(element, options?.routing);
    sent = longUrl;
    onSent();
    /** @param {Link} link */
    const show = (link) => {
      typed.clearWhatIsUnchanged();
      followDomain();
      more.open &&= Boolean(target.control.value);
      onCreated(link, Boolean(target.control.value));
    };
    try {
      show(await createLink(wanted));
    } catch (error) {
      if (isProblem(error, "alias-taken") && error.canReplace && !hasMovedOn()) {
        return await (await loaded(import("./taken-alias.js"))).offerRestoreOrReplace(wanted, show);
      }
      if (!hasMovedOn() || isProblem(error, "abandoned")) throw error;
      alertToast(`Shortening ${longUrl}: ${explain(error)}`, button("Bring it back", { onclick: typed.restore }));
    } finally {
      if (isNextWaiting) setTimeout(() => element.requestSubmit());
      [sent, isNextWaiting] = ["", false];
    }
  }

  return element;
}

/**
 * What a form holds now. Rules and shares count as one field, since their rows come and go.
 * @param {HTMLFormElement} element
 * @param {ReturnType<typeof linkOptions>["routing"]} [routing]
 */
function snapshot(element, routing) {
  const controls = /** @type {HTMLInputElement[]} */ ([...element.querySelectorAll(":is(input, select):not(.routing *)")]);
  const read = () => controls.map(({ value, checked }) => ({ value, checked }));
  const tellControls = () => controls.forEach((control) => control.dispatchEvent(new Event(REFILLED)));
  const [then, routes] = [read(), routing?.read()];
  return {
    restore() {
      controls.forEach((control, index) => Object.assign(control, then[index]));
      routing?.write(routes);
      tellControls();
    },
    clearWhatIsUnchanged() {
      if (routes && routing?.holds(routes)) routing.write();
      read().forEach((now, index) => {
        const control = controls[index];
        if (!control || JSON.stringify(now) !== JSON.stringify(then[index])) return;
        if (control instanceof HTMLSelectElement) control.selectedIndex = 0;
        else Object.assign(control, control.type === "checkbox" ? { checked: false } : { value: "" });
      });
      tellControls();
    },
  };
}
