// One Chromium for a file of tests, and the steps that they share.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, afterEach, before } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";
import { findBrowser } from "./servers.js";

const PATIENCE_MS = 15_000;
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  // Not a route that aborts: that would turn off the HTTP cache, which some tests are about.
  "--host-resolver-rules=MAP plain.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

let browser;
const complaints = [];
let expected;

/** For a test that provokes an error in the console. */
export const expectComplaints = (pattern) => (expected = pattern);

before(async () => {
  browser = await chromium.launch({ executablePath: findBrowser("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]), args: FLAGS });
});
afterEach(async () => {
  const seen = complaints.splice(0).filter((it) => !expected?.test(it));
  expected = undefined;
  await Promise.all(browser.contexts().map((context) => context.close()));
  complaints.length = 0;
  assert.deepEqual(seen, []);
});
after(() => browser?.close());

/** Opens a fresh profile. A console error, a CSP violation or a request to another host fails the test. */
export async function open(url, options) {
  const context = await browser.newContext({
    locale: "en-US",
    timezoneId: "UTC",
    reducedMotion: "reduce",
    viewport: { width: 1100, height: 800 },
    permissions: ["clipboard-read", "clipboard-write"],
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("weberror", (error) => complaints.push(String(error.error().stack)));
  context.on("console", (message) => {
    if (message.type() === "error" && !isRefusal(message)) complaints.push(`${message.text()} ${message.location().url}`);
  });
  context.on("request", (request) => {
    const isLocal = /^(data:|(blob:)?http:\/\/(127\.0\.0\.1|localhost|plain\.test):)/.test(request.url());
    if (!isLocal) complaints.push(`a request for ${request.url()}`);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export async function openSignedIn(linklet, key, options) {
  const page = await open(`${linklet.url}/#/sign-in`, options);
  await signIn(page, key);
  return page;
}

/** Another tab of the same browser. */
export async function openTab(page, url = page.url()) {
  const tab = await page.context().newPage();
  await tab.goto(url);
  return tab;
}

/** Catches the next such request. `arrived` settles once it is sent, and `pass` or `fail` ends it. */
export async function hold(page, method, url) {
  let caught;
  const arrived = new Promise((resolve) => (caught = resolve));
  const handler = (route) => {
    if (!caught || route.request().method() !== method) return route.fallback();
    caught(route);
    caught = null;
  };
  await page.route(url, handler);
  return { arrived, pass: async () => (await arrived).continue(), fail: async () => (await arrived).abort() };
}

/** The server gets the next such request, and the page never gets the answer. */
export async function loseAnswer(page, method, url) {
  const { arrived } = await hold(page, method, url);
  arrived.then((route) => route.fetch().then(() => route.abort()));
}

export async function paste(page, label, text) {
  await field(page, label).clear();
  await page.evaluate((it) => navigator.clipboard.writeText(it), text);
  await page.keyboard.press("ControlOrMeta+V");
}

export async function downloaded(page, control) {
  const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return Object.assign(await readFile(await download.path()), { name: download.suggestedFilename() });
}

/** As when the user comes back from another window. */
export const comeBack = (page) => page.evaluate(() => dispatchEvent(new Event("focus")));

/** Waits for an alert with these words that is wholly on the screen. */
export async function seesAlert(page, words) {
  const alert = page.getByRole("alert").filter({ hasText: words }).first();
  await eventually(() => alert.evaluate(isOnScreen), true);
}

export function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}

export const PHONE_SCREEN = { viewport: { width: 360, height: 640 } };

export async function signIn(page, key) {
  await field(page, "Key").fill(key);
  await page.keyboard.press("Enter");
  await field(page, "Key").waitFor({ state: "detached" });
  await button(page, "Sign out").waitFor();
}

/** Shortens a URL on the first screen, and gives the short one. */
export async function shorten(page, longUrl) {
  await field(page, "Long URL").fill(longUrl);
  await page.keyboard.press("Enter");
  await region(page, "Your short link").getByRole("link", { name: longUrl, exact: true }).waitFor();
  return region(page, "Your short link").getByRole("link").first().getAttribute("href");
}

/** Presses a button that is in the menu of actions. */
export async function act(scope, name) {
  await button(scope, "Actions").click();
  await button(scope, name).or(link(scope, name)).click();
}

/** Opens a screen that is under "More". */
export async function openMore(page, name) {
  await link(page, "More").click();
  await link(page, name).click();
}

/** Names an owner that is not among the choices. */
export async function nameOwner(page, label, name) {
  await field(page, label).selectOption("Another…");
  await field(page, "Name of the owner").fill(name);
}

export async function lookUp(page, text) {
  await field(page, "Short URL or code").fill(text);
  await page.keyboard.press("Enter");
}

export const field = (scope, label) => scope.getByLabel(label, { exact: true });
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const heading = (scope, name) => scope.getByRole("heading", { name, exact: true });
export const region = (scope, name) => scope.getByRole("region", { name, exact: true });
export const rows = (scope) => scope.locator(".row");
export const sees = (scope, text) => scope.getByText(text).first().waitFor();
export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
export const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);

/** Waits until the field is marked as invalid and described by these words. */
export async function seesError(page, label, words) {
  const control = field(page, label).and(page.locator("[aria-invalid=true]"));
  const [errorId] = (await control.getAttribute("aria-describedby")).split(" ");
  assert.match(await page.locator(`#${errorId}`).innerText(), words);
  assert.ok(await hasFocus(control), `${label} has the focus`);
}

export function seesQrCode(page) {
  const image = page.getByRole("img", { name: /^QR code for/ });
  return eventually(() => image.evaluate(({ naturalWidth }) => naturalWidth > 0), true);
}

export async function eventually(read, wanted) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const actual = await read();
    try {
      return assert.deepEqual(actual, wanted);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await pause(25);
  }
}

/** Chromium logs every failed answer, even those that tests provoke. A missing file still counts. */
function isRefusal(message) {
  return message.text().startsWith("Failed to load resource") && !/\.(js|css|svg)$/.test(message.location().url);
}
