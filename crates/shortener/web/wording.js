// The API's messages name its fields and the command line's flags. This says them as the page does.

import { dateAndTime } from "./format.js";

/** What the page calls the API's fields. Any other goes by the words of its name. @type {Record<string, string>} */
const LABELS = {
  code: "Name",
  url: "Destination",
  longUrl: "Destination",
  shortUrl: "Short URL",
  fallbackUrl: "Fallback URL",
  expiresAt: "Expiry",
  startsAt: "Start",
  validSince: "Start",
  validUntil: "Expiry",
  createdAt: "Date made",
  deletedAt: "Deleted",
  removedAt: "Removed",
  maxVisits: "Visit limit",
  confirm: "Asks first",
  forwardPath: "Forward the path",
  forwardQuery: "Forward the query",
  redirectStatus: "Redirect",
  homeUrl: "Home page",
  notFoundUrl: "Page for unknown links",
  goneUrl: "Page for ended links",
  qrStyle: "QR codes",
  visitorPages: "Pages for visitors",
  appleAppSiteAssociation: "File for iOS",
  assetLinks: "File for Android",
};

/** What the import screen calls the flags of `linklet import`. @type {Record<string, string>} */
const FLAGS = {
  "keep-domains": "Keep domains",
  "map-domain": "Map domains",
  "ignore-column": "Ignore",
  "ignore-case": "Any letter case",
  "accept-losses": "Accept losses",
  column: "Columns",
  update: "Update earlier imports",
  overwrite: "Overwrite edits",
  owner: "Owner",
  dates: "Dates",
  encoding: "Encoding",
};

/** In this order. @type {[RegExp, string | ((...found: string[]) => string)][]} */
const PHRASES = [
  [/\b(rules|split) item (\d+): /g, (_, list, number) => `${list === "rules" ? "Rule" : "Share"} ${number}: `],
  [/\bwhen needs a condition: [a-z, ]+/, "it needs a condition. Choose one under “Add a condition”"],
  [/\bwhen must have its from before its until/, "“From” must be before “Until”"],
  [/(: )when\b/, "$1it"],
  [/(: )(country|language) (?=must)/, "$1each $2 "],
  [/(: )(from|until) (?=must)/, "$1each time "],
  [/(^|: )(longUrl|url) (?=is not a URL)/g, "$1that "],
  [/(^|: )(longUrl|url) /g, "$1the URL "],
  [/^q /, "the search "],
  [/^split (?=needs)/, "the split "],
  [/(?<=^|\s)(?:[a-z]+[A-Z][A-Za-z]+)(?=[\s,.;]|$)/g, (name) => (name in LABELS ? `“${labelOf(name)}”` : name)],
  [/(?<=^|\s)(\d{4}-\d\d-\d\dT[\d:.]+Z)/g, dateAndTime],
  [/, or none of that --domain|, or pick one with --domain|, and --map-domain OLD=NEW on another| Wait, and try again\.| \(LINKLET_[^)]*\)/g, ""],
  [/--dates dmy or --dates mdy/, "--dates"],
  [/as with --encoding (\S+)/, "such as $1, under --encoding"],
  [/(?<=^|\s)--([a-z-]+)(?:(?<=--column) \w+=\w*)?/g, (flag, name) => (FLAGS[name] ? `“${FLAGS[name]}”` : flag)],
  [/`linklet undelete`/, "“Restore” on its page"],
  [/`linklet release`/, "“Release name”"],
  [/set LINKLET_\w+, or /, "set "],
  [/older than LINKLET_\w+/, "older than this service keeps"],
  [/LINKLET_\w+/, "the operator"],
  [/send replace: true to destroy it/, "send it again to replace it"],
];

/** @param {string} word */
export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/** @param {string} name */
export const labelOf = (name) => LABELS[name] ?? capital(name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`));

/** What stands in quotes is the user's own text, and stays as it is. @param {string} message */
export const inPlainWords = (message) =>
  message.split(/("(?:[^"\\]|\\.)*")/).map((part, place) => (place % 2 ? part : PHRASES.reduce(rephrase, part))).join("");

/** @type {(text: string, phrase: (typeof PHRASES)[number]) => string} */
const rephrase = (text, [pattern, plain]) => text.replace(pattern, /** @type {string} */ (plain));

/** With a capital, unless it starts with a name or an address, and with a full stop. @param {string} text */
export const asSentence = (text) => (/^[a-z]+ /.test(text) ? capital(text) : text).replace(/(?<![.?!]|\/\/\S*)$/, ".");
