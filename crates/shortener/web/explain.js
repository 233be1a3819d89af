// Errors in plain words: what happened, whether anything was saved, and how long to wait.

/** @import { Link } from "./types.js" */
import { count, dateAndTime } from "./format.js";
import { Conflict, Problem } from "./http.js";
import { isManaged, isSameLink } from "./known.js";
import { ownerName } from "./names.js";
import { inPlainWords } from "./wording.js";

/** The API's own words for these are meant for programmers. @type {Record<string, string>} */
const PLAIN_WORDS = {
  "key-required": "You need a key for that. Sign in first.",
  "invalid-key": "Your key no longer works.",
  "session-ended": "Your session has ended.",
  unavailable: "Linklet is busy or cannot reach its store.",
};
const NO_LINK = "There is no such link. Check its spelling, capitals included.";

/** @type {Record<string, (link: Link) => string | null | false>} */
const SHOWN = {
  name: (link) => link.code,
  destination: (link) => link.longUrl,
  title: (link) => link.title,
  tags: (link) => link.tags.join(", "),
  expiry: (link) => link.expiresAt && dateAndTime(link.expiresAt),
  redirect: (link) => String(link.redirectStatus),
  "query forwarding": (link) => (link.forwardQuery ? "on" : "off"),
  "path forwarding": (link) => (link.forwardPath ? "on" : "off"),
  start: (link) => link.startsAt && dateAndTime(link.startsAt),
  "visit limit": (link) => String(link.maxVisits ?? ""),
  password: (link) => link.hasPassword && "set",
  button: (link) => (link.confirm ? "on" : "off"),
  card: (link) => link.card && Object.values(link.card).filter(Boolean).join(", "),
  owner: (link) => link.owner && ownerName(link.owner),
  audience: (link) => link.audience,
  fallback: (link) => link.fallbackUrl,
  state: (link) => (link.blocked && link.state !== "deleted" ? "blocked" : link.state),
};

/**
 * @param {unknown} error
 * @param {string} [subject] What to call the field that the API names at the start of its detail.
 */
export function explain(error, subject) {
  if (!(error instanceof Problem)) return "Something went wrong. Try again.";
  const why = error instanceof Conflict ? whatChanged(error) : cause(error, subject);
  return [error.doneBefore && `${error.doneBefore} The rest failed:`, why, outcome(error), advice(error)].filter(Boolean).join(" ");
}

/**
 * @param {Problem} problem
 * @param {string} [subject]
 */
function cause({ kind, field, message }, subject) {
  if (kind === "not-found" && message.startsWith("No key")) return "That key has been revoked.";
  if (kind === "not-found" && message.startsWith("No link")) return NO_LINK;
  if (kind === "precondition-failed" && message.includes("If-Match")) return "This link has changed since it was shown.";
  const isNamed = subject && field && message.startsWith(field) && !message.startsWith(`${field} item`);
  return inPlainWords(PLAIN_WORDS[kind] ?? (isNamed ? subject + message.slice(field.length) : message)).replace(/^the /, "The ");
}

/** @param {Problem} problem */
function outcome(problem) {
  const { isWrite, isUncertain, field, lostAttempts, doneBefore } = problem;
  if (isUncertain) return "This may or may not have gone through, and is safe to repeat.";
  if (field || doneBefore) return false;
  if (lostAttempts.length) return "Your earlier attempt may have gone through. This one changed nothing.";
  return problem instanceof Conflict ? "Nothing was done." : isWrite && "Nothing was saved.";
}

/** @param {Problem} problem */
function advice({ waitSeconds }) {
  const [size, unit] = waitSeconds > 172_800 ? [86_400, "day"] : waitSeconds > 7200 ? [3600, "hour"]
    : waitSeconds > 120 ? [60, "minute"] : [1, "second"];
  return waitSeconds > 0 && `Try again in ${count(Math.ceil(waitSeconds / size), unit)}.`;
}

/** @param {Conflict} conflict */
function whatChanged({ seen, now }) {
  if (!now) return "This link is gone by now.";
  if (!isManaged(now)) return `This name has gone to someone else’s link, which leads to ${now.longUrl}.`;
  if (!isSameLink(seen, now)) return `This name has gone to a new link, made ${dateAndTime(now.createdAt)}, which leads to ${now.longUrl}.`;
  /** @param {string | null | false} value */
  const quoted = (value) => (value ? `“${value}”` : "none");
  const changes = Object.entries(SHOWN)
    .filter(([, show]) => show(seen) !== show(now))
    .map(([name, show]) => `its ${name} from ${quoted(show(seen))} to ${quoted(show(now))}`);
  if (JSON.stringify([seen.rules, seen.split]) !== JSON.stringify([now.rules, now.split])) changes.push("its rules or its split");
  return `This link was changed meanwhile${changes.length ? `: ${changes.join("; ")}` : ""}.`;
}
