// The view's state, which lives in the URL's fragment, and the selection that is a part of it.
import { quote } from "./format";
import type { Maybe } from "./sections";
import { processAt, processes, report, type Process } from "./trace";

export type Changes = Record<string, string | number | null>;

const SAVE_MS = 150;

let state = new URLSearchParams(location.hash.slice(1)),
  saving = 0,
  render = (): void => undefined;

export function onChange(listener: () => void): void {
  render = listener;
  addEventListener("hashchange", () => {
    clearTimeout(saving);
    state = new URLSearchParams(location.hash.slice(1));
    render();
  });
}

export function get(name: string): string {
  return state.get(name) ?? "";
}

export function getNumber(name: string): Maybe {
  return get(name) !== "" && Number.isFinite(Number(get(name))) ? Number(get(name)) : null;
}

function apply(changes: Changes): void {
  clearTimeout(saving);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") state.delete(name);
    else state.set(name, String(value));
  }
}

/** For what a view redraws by itself. Browsers limit how often the URL may change. */
export function remember(changes: Changes): void {
  apply(changes);
  saving = setTimeout(() => history.replaceState(null, "", `#${state.toString()}`), SAVE_MS);
}

/** A step that the browser's Back undoes. */
export function go(changes: Changes): void {
  history.replaceState(null, "", `#${state.toString()}`);
  apply(changes);
  history.pushState(null, "", `#${state.toString()}`);
  render();
}

export interface Selection {
  from: number;
  to: number;
  hasRange: boolean;
  process: Process | undefined;
  isNarrowed: boolean;
  hasProcess(pid: Maybe, time: number): boolean;
  has(pid: Maybe, time: number): boolean;
}

export function selection(): Selection {
  const from = getNumber("from") ?? -Infinity,
    to = getNumber("to") ?? Infinity,
    place = getNumber("process");
  const process = place === null ? undefined : processes().list.at(place),
    hasRange = to - from < Infinity;
  const hasProcess = (pid: Maybe, time: number): boolean => {
    const own = process && processAt(pid, time);
    return !process || (!!own && own.place >= process.place && own.place < process.end);
  };
  return {
    from,
    to,
    hasRange,
    process,
    isNarrowed: hasRange || !!process,
    hasProcess,
    has: (pid, time) => time >= from && time < to && hasProcess(pid, time),
  };
}

/** The command that has the report's selection, and the page's. */
export function command(name: string, ...rest: string[]): string {
  const { from, to, hasRange, process } = selection(),
    { file, options } = report();
  const replaced = [...(hasRange ? ["--from", "--to"] : []), ...(process ? ["--under"] : [])];
  const kept = options.filter((word, i) => !replaced.includes(word) && !replaced.includes(options[i - 1]));
  return [
    "kerf",
    name,
    file.startsWith("-") && file !== "-" ? `./${file}` : file,
    ...rest,
    ...kept,
    ...(hasRange ? ["--from", `${from}ns`, "--to", `${to}ns`] : []),
    ...(process ? ["--under", String(process.pid)] : []),
  ]
    .map(quote)
    .join(" ");
}

/** Opens the time line on a moment, or on a stretch that starts there. */
export function goToTime(time: number, length: number, pid: Maybe): void {
  const margin = length || Math.max((report().to - report().from) / 200, 1000);
  go({
    view: "timeline",
    left: Math.floor(time - margin),
    right: Math.ceil(time + length + margin),
    mark: time,
    until: time + length,
    row: processAt(pid, time)?.place ?? null,
  });
}

export interface View {
  name: string;
  title: string;
  isOffered(): boolean;
  /** The element is in the document. It may give a function that tidies up. */
  draw(into: HTMLElement): (() => void) | undefined;
  command(): string;
}
