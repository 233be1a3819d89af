// Brings a file's links in, for a manager or an admin: first a preview, and then the import itself.

/** @import { ImportReport } from "../types.js" */
import { account, identify } from "../account.js";
import { importLinks } from "../api/links.js";
import { button } from "../components/button.js";
import { columnChoices } from "../components/column-choices.js";
import { checkbox, field, input, select, VERBATIM, zoneSelect } from "../components/field.js";
import { form, refusal, submitButton, valueOf } from "../components/form.js";
import { importReport } from "../components/import-report.js";
import { ownerField } from "../components/owner-field.js";
import { toast } from "../components/toast.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { listRoute } from "../routes.js";
import { notify } from "../views.js";
import { asSentence, inPlainWords } from "../wording.js";

const MAX_BYTES = 10 << 20;
/** @type {[string, string][]} */
const DATE_ORDERS = [["", "Ask if unclear"], ["dmy", "Day first"], ["mdy", "Month first"]];
/** @type {[string, string][]} */
const ENCODINGS = [
  ["", "Unicode (the usual)"],
  ["windows-1252", "Western European (windows-1252)"],
  ["windows-1250", "Central European (windows-1250)"],
  ["windows-1251", "Cyrillic (windows-1251)"],
  ["windows-1253", "Greek (windows-1253)"],
  ["windows-1254", "Turkish (windows-1254)"],
  ["windows-1255", "Hebrew (windows-1255)"],
  ["windows-1256", "Arabic (windows-1256)"],
  ["shift_jis", "Japanese (Shift JIS)"],
  ["gbk", "Simplified Chinese (GBK)"],
  ["big5", "Traditional Chinese (Big5)"],
  ["euc-kr", "Korean (EUC-KR)"],
  ["macintosh", "Mac Roman"],
  ["utf-16le", "UTF-16 (utf-16le)"],
  ["utf-16be", "UTF-16 (utf-16be)"],
];

export function screen() {
  const { admin } = account.me;
  const chooser = input("file", { type: "file" });
  const file = field("File", chooser, { hint: "A spreadsheet, another shortener’s export, or a list of addresses. You see a preview before anything is saved." });
  const switches = {
    keepDomains: checkbox("Keep domains", "Puts each link on its own short domain, and adds that if need be."),
    update: checkbox("Update earlier imports", "Links that came in before follow what the file has changed. Edits made here stay."),
    overwrite: checkbox("Overwrite edits", "The same, but the file wins over edits made here."),
    ignoreCase: checkbox("Any letter case", "For links that worked in capitals and small letters alike."),
    acceptLosses: checkbox("Accept losses", "Goes on although the file cannot hold all that its links had."),
  };
  const { keepDomains, ...rareSwitches } = switches;
  const columns = columnChoices();
  const choices = [
    ...(admin ? [ownerField("Owner", "owner", { blank: "As in the file", hint: "Links for which the file names none go to admin." })] : []),
    field("Map domains", input("mapDomain", VERBATIM), { hint: "To move links to another short domain, write old.example=new.example.", subject: "Each pair" }),
    field("Dates", select("dates", DATE_ORDERS, ""), { hint: "How to read 01/02/2026." }),
    field("Time zone", zoneSelect("timezone", "UTC"), { hint: "For times in the file that do not name theirs." }),
    field("Encoding", select("encoding", ENCODINGS, ""), { hint: "Change it if letters such as é come out wrong." }),
  ];
  const progress = h("p", { class: "hint", role: "status" });
  const result = h("div", { "aria-live": "polite" });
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
    if (chosen.size > MAX_BYTES) throw refusal(file, "The page takes up to 10 MB. Split the file, or ask whoever runs this service to import it.");
    // A copy, so that what is imported is what was previewed.
    const copy = new Blob([await chosen.arrayBuffer().catch(() => Promise.reject(refusal(file, "The file has changed. Choose it again.")))]);
    const query = {
      ...Object.fromEntries(choices.map((it) => [it.control.name, valueOf(it)])),
      ...Object.fromEntries(Object.entries(switches).map(([name, { control }]) => [name, String(control.checked)])),
      ...columns.query(),
    };
    const report = await send(copy, { ...query, dryRun: "true" });
    if (turn !== edits) return;
    columns.show(report);
    if (report.stop && report.stop.about !== "file") return ask(report.stop);
    const changes = report.created + report.updated;
    const confirm = form({ subject: "Importing", fields: [], submit: () => write(copy, query) }, submitButton(changes ? `Import ${count(changes, "link")}` : "Update the clicks"));
    // Clicks may have come since, also where no link has changed.
    const hasWork = changes > 0 || (report.unchanged > 0 && (switches.update.control.checked || switches.overwrite.control.checked));
    show("Preview", ...importReport(report, false), hasWork ? confirm : h("p", {}, "There is nothing to import."));
  }

  /** @param {NonNullable<ImportReport["stop"]>} stop */
  function ask({ about, text }) {
    /** @type {(label: string, settle: () => void) => HTMLElement} */
    const answer = (label, settle) => button(label, { onclick: () => (settle(), element.requestSubmit()) });
    if (about === "names") {
      show("Which column holds the names?",
        h("p", {}, "Under “Columns”, read it as “Name”, and preview again. Otherwise the links lose their short URLs."),
        answer("Give every link a new name", columns.drawNames));
    } else if (about === "losses") {
      show("This file cannot hold everything",
        h("p", {}, inPlainWords(text.replace(/`linklet import.*/, "Whoever runs this service can bring them over whole."))),
        answer("Go on without them", () => (switches.acceptLosses.control.checked = true)));
    } else show("Say how to read the columns", h("p", {}, asSentence(inPlainWords(text))));
  }

  /** @type {(copy: Blob, query: Record<string, string>) => Promise<void>} */
  async function write(copy, query) {
    const report = await send(copy, query);
    identify().catch(() => {});
    notify("stale");
    toast(`Imported ${count(report.created + report.updated, "link")}`);
    show("Imported", ...importReport(report, true), h("a", { class: "button", href: listRoute(admin ? { owner: "*" } : {}) }, "Show all links"));
  }

  /** @type {(title: string, ...parts: HTMLElement[]) => void} */
  function show(title, ...parts) {
    const heading = h("h2", { tabindex: -1 }, title);
    fill(result, h("section", { class: "card report", "aria-label": title }, heading, ...parts));
    heading.focus();
  }

  const element = form({ subject: "Previewing the import", fields: [file, ...choices], submit: preview },
    file.element,
    admin && keepDomains.element,
    columns.element,
    h("details", { class: "options" },
      h("summary", {}, "Options"),
      h("div", { class: "field-grid" }, ...[...choices, ...Object.values(rareSwitches)].map((it) => it.element)),
    ),
    h("div", {}, submitButton("Preview")),
  );
  element.classList.add("card", "report");
  chooser.addEventListener("input", () => {
    // These were answers about another file.
    columns.reset();
    switches.acceptLosses.control.checked = false;
  });
  element.addEventListener("input", () => {
    edits++;
    fill(result);
  });
  return { title: "Import", content: h("div", {}, h("div", { class: "heading" }, h("h1", {}, "Import")), element, result, progress) };
}
