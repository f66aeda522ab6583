// The registry's subjects and their versions.

import { get } from "./api.js";
import { h, link, table } from "./dom.js";
import { indent } from "./format.js";

/** @typedef {{version: number, id: number, type: string, schema: string}} SubjectVersion */

/** @type {(subject?: string) => Promise<import("./dom.js").Child>} */
export async function registryPage(subject) {
  if (!subject) {
    /** @type {string[]} */
    const subjects = (await get(["subjects"])) ?? [];
    return [h("h2", {}, "Subjects"), table(["Subject"], subjects.map((name) => [link(name, "subjects", name)]), "The registry is empty.")];
  }
  /** @type {SubjectVersion[]} */
  const versions = await get(["subjects", subject, "versions"]);
  return [
    h("h2", {}, link("Subjects", "subjects"), " / ", subject),
    versions.toReversed().map((v, i) => h("details.card", { open: i === 0 },
      h("summary", {}, h("b", {}, `Version ${v.version}`), h("span.muted", {}, ` · ID ${v.id} · ${v.type}`)),
      h("pre", {}, v.type === "PROTOBUF" ? v.schema : indent(v.schema)))),
  ];
}
