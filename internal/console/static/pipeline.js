// The sections under one pipeline's flow.

import { button, get } from "./api.js";
import { h, link, notes, table, tabs } from "./dom.js";
import { count, moment } from "./format.js";

/** @typedef {{kind: string, key: string, columns?: string[]}} Difference */
/** @typedef {{sink?: string, equal: number, missing: number, extra: number, different: number, in_flux: number, keys?: Difference[]}} Copy */
/** @typedef {{table: string, time: string, repaired?: boolean, copies: Copy[]}} Verified */
/** @typedef {{worker: string, time: string, topic: string, partition: number, offset: number, key?: string, reason: string}} Letter */

const mostLetters = 200;

/** @type {Record<string, (pipeline: string) => Promise<import("./dom.js").Child>>} */
const sections = { tables, verification, "dead-letters": deadLetters };

/**
 * @param {string} pipeline
 * @returns {Promise<import("./api.js").Table[]>}
 */
export async function tablesOf(pipeline) {
  return (await get(["status"], { pipeline })).pipelines[0].tables ?? [];
}

/** @type {(pipeline: string, section?: string) => Promise<import("./dom.js").Child>} */
export async function pipelinePage(pipeline, section) {
  const current = Object.hasOwn(sections, section) ? section : "tables";
  return [
    tabs(["pipelines", pipeline], [["tables", "Tables"], ["verification", "Verification"], ["dead-letters", "Dead letters"]], current),
    await sections[current](pipeline),
  ];
}

/** @type {(pipeline: string) => Promise<import("./dom.js").Child>} */
async function tables(pipeline) {
  return table(["Table", "Topic", "Key", "Schema ID", "Notes"], (await tablesOf(pipeline)).map((t) => [
    link(t.table, "pipelines", pipeline, "tables", t.table), h("code", {}, t.topic), t.key?.join(", ") || "none",
    t.pinned_id ? `${t.schema_id}, pinned to ${t.pinned_id}` : t.schema_id,
    notes([t.held ? `held back: ${t.held}` : [], t.dropped ? "dropped" : [], t.notes ?? []].flat()),
  ]), "No table is captured yet.");
}

/** @type {(pipeline: string) => Promise<import("./dom.js").Child>} */
async function verification(pipeline) {
  /** @type {Verified[]} */
  const results = (await get(["pipelines", pipeline, "verification"])) ?? [];
  const rows = results.flatMap((result) => result.copies.map((copy) => {
    const wrong = copy.missing + copy.extra + copy.different;
    const verdict = wrong === 0 ? "equal" : `${count(wrong, "row")} ${result.repaired ? "repaired" : "wrong"}`;
    return [
      result.table, copy.sink ?? "topic", h(`span.badge.${wrong === 0 || result.repaired ? "running" : "blocked"}`, {}, verdict),
      copy.equal.toLocaleString("en"), copy.in_flux, moment(result.time),
      notes(copy.keys?.map((d) => `${d.kind} ${d.key}${d.columns ? ` in ${d.columns.join(", ")}` : ""}`), String),
    ];
  }));
  return [
    h("div.buttons", {}, button("Verify now", pipeline, "verify"), button("Verify and repair", pipeline, "verify", { args: { repair: true } })),
    table(["Table", "Copy", "Result", "Equal", "In flux", "When", "Keys"], rows, "No table has been verified yet."),
  ];
}

/** @type {(pipeline: string) => Promise<import("./dom.js").Child>} */
async function deadLetters(pipeline) {
  /** @type {Letter[]} */
  const letters = (await get(["pipelines", pipeline, "dead-letters"])) ?? [];
  return [
    letters.some((letter) => letter.worker !== "source") && h("div.buttons", {}, button("Replay", pipeline, "dead-letters/replay")),
    table(["When", "Worker", "Record", "Key", "Reason"], letters.slice(-mostLetters).toReversed().map((letter) => [
      moment(letter.time), letter.worker, h("code", {}, letter.topic, letter.offset >= 0 && ` ${letter.partition}@${letter.offset}`),
      h("code", {}, letter.key), letter.reason,
    ]), "No dead letters."),
    letters.length > mostLetters && h("p.muted", {}, `These are the last ${mostLetters} of ${letters.length}.`),
  ];
}
