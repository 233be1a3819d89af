// The shapes of the API's answers, for the type checker alone.

/**
 * @typedef {object} Me
 * @property {string | null} owner
 * @property {boolean} admin
 * @property {boolean} mayCreate
 * @property {string} publicUrl
 */

/**
 * What anyone may see of a live link.
 * @typedef {object} PublicLink
 * @property {string} code
 * @property {string} shortUrl
 * @property {string} longUrl
 * @property {string | null} expiresAt
 */

/**
 * @typedef {object} OwnersFields
 * @property {string} createdAt
 * @property {number} redirectStatus
 * @property {boolean} forwardQuery
 * @property {string | null} title
 * @property {string[]} tags
 * @property {string | null} owner
 * @property {"active" | "expired" | "disabled" | "deleted"} state
 * @property {boolean} disabled
 * @property {boolean} blocked
 * @property {string} [manageToken] Given once, to a creator without a key.
 * @property {number | null} [clicks] In lists only, and null while it is unknown.
 */

/** @typedef {PublicLink & OwnersFields} Link */
/** @typedef {{items: Link[], nextCursor: string | null, stoppedEarly: boolean}} LinkPage */
/** @typedef {{date: string, clicks: number, botClicks: number}} Day */
/** @typedef {{name: string, clicks: number}} Share */

/**
 * @typedef {object} Stats
 * @property {number} clicks
 * @property {number} botClicks
 * @property {Day[]} days
 * @property {Share[]} referrers
 * @property {Share[]} devices
 * @property {Share[]} countries
 */

/**
 * @typedef {object} Key
 * @property {string} id
 * @property {string} [key] Given once, when it is issued.
 * @property {string} owner
 * @property {string | null} name
 * @property {boolean} admin
 * @property {string | null} rateLimit
 * @property {string | null} allowance
 * @property {number | null} remaining
 * @property {string} createdAt
 */

export {};
