// The dialog of a bulk edit or of its undoing. It shows what would change, and changes no more than that.

/** @import { BulkRun } from "../api/bulk.js" */
/** @import { Child } from "../dom.js" */
/** @import { BulkResult } from "../types.js" */
import { undoEdit } from "../api/bulk.js";
import { fill, h } from "../dom.js";
import { explain } from "../explain.js";
import { count, number, shortName } from "../format.js";
import { Problem } from "../http.js";
import { latest } from "../requests.js";
import { notify } from "../views.js";
import { inPlainWords } from "../wording.js";
import { button } from "./button.js";
import { changeList } from "./changes.js";
import { formDialog } from "./dialog.js";
import { afterTyping } from "./filters.js";
import { alertToast, toast } from "./toast.js";

const SHOWN = 5;

/**
 * Gives a way to say that the choices have changed.
 * @param {object} parts
 * @param {string} parts.title
 * @param {Child} parts.choices
 * @param {() => {run: BulkRun, verb: string} | false} parts.plan False until the choices are made.
 * @param {() => void} [parts.onDone]
 */
export function bulkDialog({ title, choices, plan, onDone }) {
  const preview = h("div", { class: "preview", role: "status" });
  /** Only what the preview shows can be confirmed. @type {BulkResult | undefined} */
  let seen;
  const showLatest = latest(show, (error) => fill(preview, h("p", { class: "error" }, explain(error))));
  const readSoon = afterTyping(() => {
    const planned = preview.isConnected && plan();
    if (planned) showLatest(planned.run(true));
  });

  function startOver() {
    showLatest(new Promise(() => {}));
    [seen, confirm.disabled] = [undefined, true];
    fill(confirm, "Apply");
    fill(preview, h("p", { class: "hint" }, plan() ? "Looking at what would change…" : "Fill this in to see what would change."));
    readSoon();
  }

  /** @param {BulkResult} result */
  function show(result) {
    const { matched, changed, failed, examples, failures } = (seen = result);
    confirm.disabled = !changed;
    fill(confirm, `${(plan() || { verb: "" }).verb} ${count(changed, "link")}`);
    fill(preview,
      h("p", {}, h("strong", {}, `${number(changed)} of ${count(matched, "link")} would change.`), changed > SHOWN && " These are the first:"),
      h("ul", {}, ...examples.slice(0, SHOWN).map((it) => h("li", {}, shortName(it), changeList(it.changes)))),
      failed > 0 && h("p", { class: "notice" }, `${number(failed)} cannot be changed, and will be left as they are.`),
      h("ul", {}, ...failures.slice(0, SHOWN).map((it) => h("li", {}, inWords(it)))),
    );
  }

  async function submit() {
    const [planned, shown] = [plan(), seen];
    try {
      const now = planned && shown && (await planned.run(true, shown.startedAt));
      if (!now || gist(now) !== gist(shown)) throw new Problem("conflict", "These links have changed since the preview, so nothing was done. Check it again.");
      return await planned.run(false, shown.startedAt).finally(() => notify("stale"));
    } catch (error) {
      // Some may be changed already, so the preview is no longer true.
      startOver();
      throw error;
    }
  }

  /** @param {BulkResult} result */
  function done({ changed, failed, failures: [first], editId }) {
    const undo = changed > 0 ? button("Undo", { onclick: () => openUndo(editId) }) : undefined;
    if (first) alertToast(`Changed ${count(changed, "link")}, and ${number(failed)} failed. ${inWords(first)}`, undo);
    else toast(`Changed ${count(changed, "link")}`, undo);
    onDone?.();
  }

  const { confirm } = formDialog({ title, subject: "Changing many links", body: [choices, preview], action: "Apply", look: "danger", submit, done });
  startOver();
  return startOver;
}

/** @param {string} editId */
export function openUndo(editId) {
  const choices = h("p", {}, "Each link gets back what it had before that change.");
  bulkDialog({ title: "Undo the change to many links?", choices, plan: () => ({ run: undoEdit(editId), verb: "Put back" }) });
}

/** @param {BulkResult["failures"][number]} failure */
const inWords = (failure) => `${shortName(failure)}: ${inPlainWords(failure.problem.detail)}`;

/** What a preview shows, without the times at which it was made. @param {BulkResult} result */
const gist = ({ changed, examples }) => JSON.stringify([changed, examples.map(({ shortUrl, changes }) => [shortUrl, { ...changes, deletedAt: null }])]);
