// A pipeline as a flow from MySQL to its sinks, with what stops it.

import { button } from "./api.js";
import { charts } from "./chart.js";
import { h, link, notes, prose } from "./dom.js";
import { count, place, since, span } from "./format.js";

/** @typedef {import("./api.js").Pipeline} Pipeline */
/** @typedef {import("./api.js").Worker} Worker */

const mostReads = 4;

// A block's fix names the commands that end it.
const cures = [
  { named: "rowcast schemas accept", label: "Accept the change", command: "schemas/accept" },
  { named: "rowcast resync", label: "Resync", command: "resync", ask: "Give up the position, and reconcile every table?" },
  { named: "rowcast skip", label: "Skip it", command: "skip", ask: "Pass over this change without sending it?" },
];

/** @type {(state: string) => Element} */
export const badge = (state) => h(`span.badge.${state}`, {}, state);

/** @type {(pipeline: string, state: string, worker?: string) => Element} */
function controls(pipeline, state, worker) {
  const options = { args: { worker } };
  return h("div.buttons", {},
    state === "paused" ? button("Resume", pipeline, "resume", options) : button("Pause", pipeline, "pause", options),
    button("Restart", pipeline, "restart", options));
}

/**
 * Offers the rebuild that a fix names, and no more: that of another topic would drop
 * the documents which the topic no longer has, or move its files to a new folder.
 * @param {string} worker
 * @param {string} fix
 * @returns {{label: string, command: string, ask: string, args: import("./api.js").Args}[]}
 */
function rebuilds(worker, fix = "") {
  const named = fix.match(/`rowcast rebuild [^\s`]+(?: TABLE| (.+))?`/);
  if (!named) return [];
  const table = named[1];
  return [{ label: "Rebuild", command: "rebuild", args: { worker, table }, ask: `Fill ${table ?? "every table of this sink"} again from Kafka?` }];
}

/** @type {(pipeline: string, name: string, worker: Worker) => Element} */
function problem(pipeline, name, worker) {
  const args = { worker: name };
  const offered = [...cures.filter((cure) => worker.fix?.includes(cure.named)), ...rebuilds(name, worker.fix)];
  return h(`div.problem.${worker.state}`, {},
    h("div", {},
      h("b", {}, `${name === "source" ? "The source" : name} is ${worker.state}`),
      h("p", {}, worker.cause),
      worker.fix && h("p.muted", {}, "Fix: ", prose(worker.fix))),
    h("div.buttons", {},
      offered.map((cure) => button(cure.label, pipeline, cure.command, { args: cure.args, ask: cure.ask, primary: true })),
      button("Try again", pipeline, "restart", { args, primary: offered.length === 0 })));
}

/** @type {(pipeline: string, title: string, detail: string, worker: Worker, extra: import("./dom.js").Child) => Element} */
function stage(pipeline, title, detail, worker, extra) {
  return h(`div.stage.${worker.state}`, {},
    h("div.row", {}, h("h3", {}, title), badge(worker.state)),
    h("p.muted", {}, [detail, `for ${since(worker.since)}`].filter(Boolean).join(" · ")),
    charts(pipeline, worker),
    worker.dead_letters > 0 && h("p", {}, link(count(worker.dead_letters, "dead letter"), "pipelines", pipeline, "dead-letters")),
    extra);
}

/** @type {(reads: import("./api.js").Read[]) => import("./dom.js").Child} */
function progress(reads) {
  return [
    reads.slice(0, mostReads).map((read) => h("label.read", {},
      `${read.kind} of ${read.table}: ${count(read.rows, "row")}`, read.seconds_left > 0 && `, ${span(read.seconds_left)} left`,
      h("progress", { max: 100, value: read.percent || undefined }))),
    reads.length > mostReads && h("p.muted", {}, `and ${reads.length - mostReads} more`),
  ];
}

/**
 * @param {Pipeline} pipeline
 * @param {boolean} detailed adds each sink's own buttons
 * @returns {Element}
 */
export function flow(pipeline, detailed) {
  const { name, source } = pipeline;
  const sinks = pipeline.sinks ?? [];
  return h("section.card", { "data-key": name, "aria-label": name },
    h("div.row", {}, h("h2", {}, link(name, "pipelines", name)), badge(pipeline.state), controls(name, pipeline.state)),
    h("div", {}, source?.cause && problem(name, "source", source), sinks.filter((s) => s.cause).map((s) => problem(name, s.name, s))),
    h("div.flow", {},
      source && stage(name, "MySQL", place(source.position), source, progress(source.reads ?? [])),
      h("div.kafka", {}, h("h3", {}, "Kafka"), source && link("Tables", "pipelines", name, "tables")),
      h("div.sinks", {}, sinks.length === 0 && h("p.empty", {}, "No sinks"), sinks.map((sink) =>
        stage(name, sink.name, sink.kind, sink, [notes(sink.notes), detailed && controls(name, sink.state, sink.name)])))),
    notes([pipeline.warnings ?? [], source?.warnings ?? []].flat()));
}
