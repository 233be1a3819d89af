// The API's operations on webhooks.

/** @import { Webhook } from "../types.js" */
import { call, callOnce, callToDelete } from "./call.js";

export const listWebhooks = async () => (await call("GET", "/v1/webhooks")).data.items;

/** @param {Record<string, unknown>} body */
export const addWebhook = (body) => callOnce("POST", "/v1/webhooks", { body });

/** @param {string} id */
export const rotateSecret = (id) => callOnce("POST", "/v1/webhooks/{id}/rotate-secret", { params: { id }, body: {} });

/** @type {(id: string, fields: object) => Promise<Webhook>} */
export const editWebhook = async (id, body) => (await call("PATCH", "/v1/webhooks/{id}", { params: { id }, body })).data;

/** @param {string} id */
export const removeWebhook = (id) => callToDelete("/v1/webhooks/{id}", { id });

/** @param {string} id */
export const testWebhook = async (id) => (await call("POST", "/v1/webhooks/{id}/test", { params: { id } })).data;

/** @param {string} id */
export const listDeliveries = async (id) => (await call("GET", "/v1/webhooks/{id}/deliveries", { params: { id } })).data.items;

/** The newest of them. @param {string} id */
export const listRefused = async (id) => (await call("GET", "/v1/webhooks/{id}/refused", { params: { id } })).data.items;

/** @param {string} id */
export const resendRefused = (id) => call("POST", "/v1/webhooks/{id}/resend", { params: { id } });

/** @param {string} id */
export const discardRefused = (id) => callToDelete("/v1/webhooks/{id}/refused", { id });
