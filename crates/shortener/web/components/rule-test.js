// Shows where a made-up visitor would go, with the changes that are not yet saved.

/** @import { Link, TestResult } from "../types.js" */
import { testLink } from "../api/links.js";
import { fill, h } from "../dom.js";
import { explain } from "../explain.js";
import { latest } from "../requests.js";
import { DEVICES, SYSTEMS } from "./conditions.js";
import { field, input, select, VERBATIM } from "./field.js";
import { timeField } from "./time-field.js";

const TYPING_PAUSE_MS = 300;

/** @type {Record<string, string>} */
const DEAD_ENDS = {
  notFound: "This visitor finds no link (404).",
  gone: "This visitor finds that the link has ended (410).",
  tooLong: "With this path and query, the address would be too long (414).",
};

/**
 * @param {Link} link
 * @param {() => Record<string, unknown>} draft
 */
export function ruleTest(link, draft) {
  const texts = [
    field("Device", select("device", DEVICES, "desktop")),
    field("System", select("os", [["", "Another"], ...SYSTEMS], "")),
    field("Country", input("country", { ...VERBATIM, placeholder: "DE" })),
    field("Language", input("language", { ...VERBATIM, placeholder: "de-DE" })),
    field("Path", input("path", { ...VERBATIM, placeholder: "ABC-123" })),
  ];
  const query = field("Query of the visit", input("query", { ...VERBATIM, placeholder: "src=mail" }));
  const time = timeField("Time", "at", "Now, if it is empty.");
  const result = h("p", { class: "test-result", role: "status" });
  const element = h("section", { class: "rule-test", "aria-label": "Try a visitor", onkeydown },
    h("h3", {}, "Try a visitor"),
    result,
    h("div", { class: "field-grid" }, ...[...texts, query, time].map((it) => it.element)),
  );
  let timer = 0;
  const show = latest(
    (/** @type {TestResult} */ answer) => fill(result, ...inWords(answer)),
    (error) => fill(result, `This cannot be tried yet. ${explain(error)}`),
  );

  async function ask() {
    const given = texts.map(({ control }) => [control.name, control.value.trim()]).filter(([, value]) => value);
    const pairs = Object.fromEntries(new URLSearchParams(query.control.value.trim()));
    return testLink(link, { ...Object.fromEntries(given), query: pairs, at: time.read(), draft: draft() });
  }

  /** Enter would save the link. @param {Event} event */
  function onkeydown(event) {
    if (event instanceof KeyboardEvent && event.key === "Enter") event.preventDefault();
  }

  /** The last answer goes at once, since it may no longer be true. */
  function update() {
    clearTimeout(timer);
    if (!element.isConnected || element.closest("details:not([open])")) return;
    fill(result, "Working it out…");
    show(new Promise((resolve) => (timer = setTimeout(resolve, TYPING_PAUSE_MS))).then(ask));
  }

  return { element, update };
}

/** @param {TestResult} answer */
function inWords({ outcome, longUrl, rule, split }) {
  if (!longUrl) return [DEAD_ENDS[outcome] ?? "This link cannot be served."];
  const why = outcome === "fallback" ? "The fallback sends this visitor to "
    : rule !== null ? `Rule ${rule + 1} sends this visitor to `
    : split !== null ? `No rule matches, so the split decides. Share ${split + 1} goes to `
    : "No rule matches, so this visitor goes to ";
  return [why, h("strong", {}, longUrl)];
}
