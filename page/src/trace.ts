// What a report knows of its trace.
import { abouts, groupBy, has, lazy, lines, type Maybe } from "./sections";

type Head = [file: string, from: Maybe, to: number, isDamaged: boolean, flaw: string | null];
export type Loss = [from: number, to: number, source: string | null, count: Maybe];

export interface Process {
  place: number;
  parent: Process | undefined;
  children: Process[];
  depth: number;
  /** The place after its last descendant. */
  end: number;
  pid: number;
  start: number;
  length: number;
  comm: string;
  command: string | null;
  cpu: Maybe;
  runq: Maybe;
  memory: Maybe;
  read: Maybe;
  written: Maybe;
  status: string;
  hasFailed: boolean;
  /** Its stretches on the critical path. */
  path: [start: number, length: number][];
}

type ProcessRow = [
  Maybe,
  number,
  number,
  number,
  string | null,
  string | null,
  Maybe,
  Maybe,
  Maybe,
  Maybe,
  Maybe,
  Maybe,
  Maybe,
  number,
];

export interface Value {
  time: number;
  value: number;
  pid: Maybe;
  tid: Maybe;
  cpu: Maybe;
  name: string;
  inSample: boolean;
}
export interface Values {
  measure: string;
  count: number;
  stride: number;
  list: Value[];
}

export interface Series {
  label: string;
  measure: string;
  unit: string | null;
  /** By interval. */
  mean: Maybe[];
  min: Maybe[];
  max: Maybe[];
}

export const report = lazy(() => {
  const [[file, from, to, isDamaged, flaw], options, ...losses] =
    lines<[Head, string[], ...Loss[]]>("report");
  return { file, from: from ?? 0, to: Math.max(to, (from ?? 0) + 1000), isDamaged, flaw, options, losses };
});

function toProcess(row: ProcessRow, place: number, parent: Process | undefined): Process {
  const [, pid, start, length, comm, command, cpu, runq, memory, read, written, code, signal, fate] = row;
  const status = signal
    ? `signal ${signal}`
    : code !== null
      ? `exit ${code}`
      : fate === 0
        ? "still running"
        : "unknown";
  return {
    place,
    parent,
    children: [],
    depth: parent ? parent.depth + 1 : 0,
    end: place + 1,
    pid,
    start,
    length,
    comm: comm ?? "(unknown)",
    command,
    cpu,
    runq,
    memory,
    read,
    written,
    status,
    hasFailed: !!(signal || code),
    path: [],
  };
}

/** Each comes before its descendants. */
export const processes = lazy(() => {
  const [[count, kept] = [0, 0], ...rows] = lines<[number[], ...unknown[]]>("processes");
  const list: Process[] = [];
  for (const row of rows.slice(0, kept) as ProcessRow[]) {
    const process = toProcess(row, list.length, row[0] === null ? undefined : list[row[0]]);
    process.parent?.children.push(process);
    list.push(process);
  }
  for (const process of list.toReversed())
    if (process.parent) process.parent.end = Math.max(process.parent.end, process.end);
  for (const [place, start, length] of rows.slice(kept) as number[][]) list[place].path.push([start, length]);
  return { count, list, byPid: groupBy(list, (process) => process.pid) };
});

/** A pid may have been used more than once. */
export function processAt(pid: Maybe, time: number): Process | undefined {
  const namesakes = pid === null ? [] : (processes().byPid.get(pid) ?? []);
  return namesakes.find((p) => p.start <= time && time <= p.start + p.length) ?? namesakes[0];
}

export const values = lazy(
  () =>
    new Map(
      abouts("values").map((measure): [string, Values] => {
        const [[count, stride], ...rows] = lines<
          [number[], ...[number, number, Maybe, Maybe, Maybe, string, number][]]
        >("values", measure);
        const list = rows.map(([time, value, pid, tid, cpu, name, even]) => ({
          time,
          value,
          pid,
          tid,
          cpu,
          name,
          inSample: even > 0,
        }));
        return [
          measure,
          { measure, count, stride, list: list.sort((a, b) => a.time - b.time || b.value - a.value) },
        ];
      }),
    ),
);

type SeriesHead = [title: string, key: string, measure: string, unit: string | null, isPerSecond: boolean];

export const series = lazy(() => {
  const [[origin, step, leftOut] = [0, 1, 0], ...rows] =
    lines<[number[], ...(SeriesHead | number[])[]]>("series");
  const list: Series[] = [],
    count = has("series") ? Math.floor((report().to - origin) / step) + 1 : 0;
  const blank = (): Maybe[] => Array<Maybe>(Math.min(count, 601)).fill(null);
  for (const row of rows) {
    if (typeof row[0] === "string") {
      const [title, key, measure, unit, isPerSecond] = row as SeriesHead;
      list.push({
        label: key ? `${title} [${key}]` : title,
        measure,
        unit: isPerSecond ? `${unit ?? ""}/s` : unit,
        mean: blank(),
        min: blank(),
        max: blank(),
      });
    } else {
      const [i, mean, min = mean, max = mean] = row as number[],
        last = list[list.length - 1];
      [last.mean[i], last.min[i], last.max[i]] = [mean, Math.min(min, mean), Math.max(max, mean)];
    }
  }
  return { origin, step, leftOut, list };
});
