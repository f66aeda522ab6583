// Numbers and times as people read them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @type {(n: number) => string} */
export const short = (n) => compact.format(n);

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(time: string) => string} */
export const moment = (time) => new Date(time).toLocaleString("sv");

/** @type {(time: string) => string} */
export const since = (time) => span(Math.max(Math.round((Date.now() - Date.parse(time)) / 1000), 0));

/** @type {(position: {file?: string, offset?: number}) => string} */
export const place = (position) => (position.file ? `${position.file}:${position.offset}` : "");

/**
 * Indents JSON by its tokens, since parsing would round a long number.
 * @param {string} json
 * @returns {string}
 */
export function indent(json) {
  let depth = 0;
  const newline = (step) => "\n" + "  ".repeat((depth += step));
  return json.replaceAll(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:\s]/g, (token) => {
    if (token.length > 1) return token;
    if ("{[".includes(token)) return token + newline(1);
    if ("}]".includes(token)) return newline(-1) + token;
    return { ",": "," + newline(0), ":": ": " }[token] ?? "";
  });
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function span(seconds) {
  if (seconds > 0 && seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([least]) => seconds >= 2 * least) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}
