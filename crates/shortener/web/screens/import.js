// Brings a file's links in, for an admin: first a preview, and then the import itself.

/** @import { ImportReport } from "../types.js" */
import { identify } from "../account.js";
import { importLinks } from "../api/links.js";
import { checkbox, field, input, select, suggestions, VERBATIM } from "../components/field.js";
import { form, refusal, submitButton } from "../components/form.js";
import { toast } from "../components/toast.js";
import { fill, h } from "../dom.js";
import { withLabels } from "../explain.js";
import { count, TIME_ZONE, withoutScheme } from "../format.js";
import { decoded, listRoute } from "../routes.js";
import { notify } from "../views.js";

const MAX_BYTES = 10 << 20;
/** @type {[string, string][]} */
const DATE_ORDERS = [["", "Ask if unclear"], ["dmy", "Day first"], ["mdy", "Month first"]];

export function importScreen() {
  const chooser = input("file", { type: "file" });
  const file = field("File", chooser, { hint: "Another shortener’s export, a workbook, a CSV file or a list of URLs." });
  const keep = checkbox("Keep domains", "Puts each link on its own short domain, and adds that if need be.");
  const update = checkbox("Update earlier imports", "Links that came in before take this file’s values.");
  const timezone = field("Time zone", input("timezone", VERBATIM), { hint: "For times without an offset. Empty for UTC." });
  const choices = [
    field("Owner", input("owner", VERBATIM), { hint: "Empty for the file’s owners, or else admin." }),
    field("Map domains", input("mapDomain", VERBATIM), { hint: "Such as old.example=new.example.", subject: "Each pair" }),
    field("Dates", select("dates", DATE_ORDERS, ""), { hint: "How to read 01/02/2026." }),
    timezone,
    field("Encoding", input("encoding", VERBATIM), { hint: "Such as windows-1252. Empty for UTF-8." }),
    field("Ignore columns", input("ignoreColumn", VERBATIM), { hint: "Part their names by commas." }),
  ];
  const progress = h("p", { class: "hint", role: "status" });
  const result = h("div", { "aria-live": "polite" });
  suggestions(timezone)([TIME_ZONE.replaceAll(" ", "_")]);
  /** Rises with each edit, after which a preview is no longer true. */
  let edits = 0;

  /** @type {(copy: Blob, query: Record<string, string>) => Promise<ImportReport>} */
  const send = (copy, query) =>
    importLinks(copy, query, ({ rows, waiting }) => {
      const text = `${count(rows, "row")} done.${waiting ? " Waiting for the database, which is out of reach." : ""}`;
      if (progress.textContent !== text) fill(progress, text);
    }).finally(() => fill(progress));

  async function preview() {
    const [chosen, turn] = [chooser.files?.[0], edits];
    fill(result);
    if (!chosen) throw refusal(file, "Choose a file.");
    if (chosen.size > MAX_BYTES) throw refusal(file, "The page takes up to 10 MB. For more, run linklet import on the server.");
    // A copy, so that what is imported is what was previewed.
    const copy = new Blob([await chosen.arrayBuffer().catch(() => Promise.reject(refusal(file, "The file has changed. Choose it again.")))]);
    const query = {
      ...Object.fromEntries(choices.map(({ control }) => [control.name, control.value.trim()])),
      keepDomains: String(keep.control.checked),
      update: String(update.control.checked),
    };
    const report = await send(copy, { ...query, dryRun: "true" });
    if (turn !== edits) return;
    const changes = report.created + report.updated;
    const confirm = form({ subject: "Importing", fields: [], submit: () => write(copy, query) }, submitButton(`Import ${count(changes, "link")}`));
    show("Preview", report, changes ? confirm : h("p", {}, "There is nothing to import."));
  }

  /** @type {(copy: Blob, query: Record<string, string>) => Promise<void>} */
  async function write(copy, query) {
    const report = await send(copy, query);
    identify().catch(() => {});
    notify("stale");
    toast(`Imported ${count(report.created + report.updated, "link")}`);
    show("Imported", report, h("a", { class: "button", href: listRoute({ owner: "*" }) }, "Show all links"));
  }

  /** @type {(title: string, report: ImportReport, next: HTMLElement) => void} */
  function show(title, report, next) {
    const heading = h("h2", { tabindex: -1 }, title);
    fill(result, h("section", { class: "card report", "aria-label": title }, heading, ...details(report), next));
    heading.focus();
  }

  const element = form({ subject: "Previewing the import", fields: [file, ...choices], submit: preview },
    file.element,
    keep.element,
    h("details", { class: "options" },
      h("summary", {}, "Options"),
      h("div", { class: "field-grid" }, ...[...choices, update].map((it) => it.element)),
    ),
    h("div", {}, submitButton("Preview")),
  );
  element.classList.add("card", "report");
  element.addEventListener("input", () => {
    edits++;
    fill(result);
  });
  return { title: "Import", content: h("div", {}, h("div", { class: "heading" }, h("h1", {}, "Import")), element, result, progress) };
}

/** @param {ImportReport} report */
function details({ notes, refusals, refused, sample }) {
  /** @type {(title: string, lines: string[]) => HTMLElement[]} */
  const list = (title, lines) =>
    lines.length ? [h("h3", {}, title), h("ul", { tabindex: 0, "aria-label": title }, ...lines.map((line) => h("li", {}, line)))] : [];
  const links = sample.map((link) => `${decoded(withoutScheme(link.shortUrl))} → ${link.longUrl}${link.disabled ? " (disabled)" : ""}`);
  return [
    ...notes.map((note) => h("p", {}, withLabels(note))),
    ...list(refused > refusals.length ? "The first rows that are refused" : "Refused", refusals.map(withLabels)),
    ...list("The first links", links),
  ];
}
