// The API's types, for the type checker alone. `npm run typecheck` makes `#openapi` from the OpenAPI description.

/** @import { components, paths } from "#openapi" */

/** @typedef {components["schemas"]} Schemas */

/** @typedef {Schemas["Actor"]} Actor */
/** @typedef {Schemas["Audience"]} Audience */
/** @typedef {Schemas["Block"]} Block */
/** @typedef {Omit<Schemas["BulkEditResult"], "nextCursor">} BulkResult The sum of a bulk edit's answers. */
/** @typedef {Schemas["Event"]["changes"]} Changes */
/** @typedef {Schemas["Delivery"]} Delivery */
/** @typedef {Schemas["Destinations"]} Destinations */
/** @typedef {Schemas["DirectoryEntry"]} DirectoryEntry */
/** @typedef {Schemas["Domain"]} Domain */
/** @typedef {Schemas["EventPage"]} EventPage */
/** @typedef {Schemas["Event"]} HistoryEvent */
/** @typedef {Schemas["ImportProgress"]} ImportProgress */
/** @typedef {Schemas["ImportReport"]} ImportReport */
/** @typedef {Schemas["Key"]} Key */
/** @typedef {Schemas["KeyList"]} KeyList */
/** @typedef {Schemas["Link"] & Partial<Schemas["ListedLink"]>} Link It has `clicks` once it has been in a list. */
/** @typedef {Schemas["Me"]} Me */
/** @typedef {Schemas["Member"]} Member */
/** @typedef {Schemas["Person"]} Person */
/** @typedef {Schemas["Point"]} Point */
/** @typedef {Schemas["SplitTarget"]} Portion */
/** @typedef {Schemas["Problem"]} ProblemDetails */
/** @typedef {Schemas["PublicLink"]} PublicLink */
/** @typedef {Schemas["Report"]} Report */
/** @typedef {Schemas["Role"]} Role */
/** @typedef {Schemas["Rule"]} Rule */
/** @typedef {Schemas["SharedReport"]} SharedReport */
/** @typedef {Schemas["Owner"]} Team */
/** @typedef {Schemas["TestResult"]} TestResult */
/** @typedef {Schemas["Webhook"]} Webhook */
/** @typedef {Schemas["When"]} When */

/** @typedef {"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} Method */

/**
 * The paths that take a method.
 * @template {Method} M
 * @typedef {{[P in keyof paths]: paths[P][Lowercase<M>] extends object ? P : never}[keyof paths]} Path
 */

/**
 * What an operation answers when it succeeds.
 * @template {Method} M
 * @template {keyof paths} P
 * @typedef {paths[P][Lowercase<M>] extends {responses: infer R} ? Content<R[keyof R & (200 | 201 | 204)]> : never} Answer
 */

/**
 * JSON is parsed, lines of progress end in the same, and anything else is a `Blob`.
 * @template Response
 * @typedef {Response extends {content: infer C} ? {[Type in keyof C]: Type extends "application/json" ? C[Type] : Type extends "application/x-ndjson" ? never : Blob}[keyof C] : unknown} Content
 */

export {};
