// The rows of the time line: what each has, how it is painted, and what a point in it means.
import { hueOf, write } from "./dom";
import { count, moment, show } from "./format";
import { groupBy, lazy } from "./sections";
import { processAt, processes, values, type Process, type Value } from "./trace";

export const LINE = 18;

export interface Paint {
  pen: CanvasRenderingContext2D;
  left: number;
  right: number;
  width: number;
  x(time: number): number;
  colours: Record<string, string>;
  hues: string[];
}

export interface Row {
  label: string;
  /** A second line. */
  note?: string;
  depth: number;
  height: number;
  /** Of a row that folds. */
  key?: string;
  isOpen?: boolean;
  isHeading?: boolean;
  process?: Process;
  paint?(paint: Paint): void;
  /** slack is the time of a few pixels. */
  describe?(time: number, slack: number, y: number): string[] | undefined;
  /** Of a row that has several. */
  processAt?(time: number, slack: number, y: number): Process | undefined;
}

interface Slice extends Value {
  /** What it is coloured by, if not its name. */
  hue?: string;
  process?: Process;
  level: number;
  kind: string;
}

const MOST_LEVELS = 12,
  MANY_CHILDREN = 40,
  ROOM_FOR_TEXT = 160;
const OF_CPUS = ["oncpu", "irq", "softirq"],
  OF_THREADS = ["span", "syscall", "function", "runq"];

/** False, with nothing, if it is out of sight. */
function bar(p: Paint, start: number, length: number, y: number, height: number, text?: string): boolean {
  const from = Math.max(p.x(start), 0),
    to = Math.min(p.x(start + length), p.width);
  if (to < from) return false;
  p.pen.fillRect(from, y, Math.max(to - from - (to - from > 4 ? 0.5 : 0), 1), height);
  if (text && to - from > 30) {
    p.pen.fillStyle = p.colours["on-hue"];
    write(p.pen, text, from + 4, y + height / 2 + 1, to - from - 8);
  }
  return true;
}

/** Each goes on the first level that is free, so one that is within another is below it. */
function stack(slices: Slice[]): Slice[] {
  const ends: number[] = [];
  for (const slice of slices.sort((a, b) => a.time - b.time || b.value - a.value)) {
    const free = ends.findIndex((end) => end <= slice.time);
    slice.level = free >= 0 ? free : Math.min(ends.length, MOST_LEVELS - 1);
    ends[slice.level] = Math.max(ends[slice.level] ?? -Infinity, slice.time + slice.value);
  }
  return slices;
}

function sliceRow(label: string, depth: number, slices: Slice[], process?: Process): Row {
  const levels = stack(slices).reduce((most, slice) => Math.max(most, slice.level), 0) + 1;
  const find = (time: number, slack: number, y: number): Slice | undefined =>
    slices.findLast(
      (c) =>
        c.level === Math.floor((y - 1) / LINE) && c.time <= time + slack && time - slack <= c.time + c.value,
    );
  return {
    label,
    depth,
    process,
    height: levels * LINE + 2,
    paint(p) {
      const painted = Array<number>(levels).fill(-1);
      for (const s of slices) {
        if (s.time > p.right) break;
        const end = Math.ceil(p.x(s.time + s.value));
        if (end <= painted[s.level]) continue;
        painted[s.level] = end;
        const isWait = s.kind === "runq";
        p.pen.fillStyle = isWait ? p.colours.wait : p.hues[hueOf(s.hue ?? s.name, p.hues.length)];
        bar(p, s.time, s.value, s.level * LINE + 2, LINE - 2, isWait ? "waits for a CPU" : s.name);
      }
    },
    processAt: (time, slack, y) => find(time, slack, y)?.process,
    describe(time, slack, y) {
      const s = find(time, slack, y);
      return (
        s && [
          `${s.kind}: ${s.name}`,
          `${show(s.value, "ns")}, from ${moment(s.time)}`,
          ...(s.tid === null ? [] : [`thread ${s.tid}`]),
        ]
      );
    },
  };
}

const sliceRows = lazy(() => {
  const all = [...values().values()].flatMap(({ measure, list }) => {
    const kind = /^duration\((.*)\)$/.exec(measure)?.[1];
    return kind && kind !== "process" && !kind.includes(" where ")
      ? list.map((value): Slice => ({ ...value, level: 0, kind }))
      : [];
  });
  const threads = [
    ...groupBy(
      all.filter((s) => OF_THREADS.includes(s.kind)),
      (s) => processAt(s.pid, s.time),
    ),
  ];
  const cpus = groupBy(
    all.filter((s) => OF_CPUS.includes(s.kind)),
    (s) => s.cpu ?? 0,
  );
  const others = groupBy(
    all.filter((s) => !OF_CPUS.includes(s.kind) && !OF_THREADS.includes(s.kind)),
    (s) => s.kind,
  );
  return {
    threads: new Map(
      threads.map(([process, slices]) => [
        process,
        [...groupBy(slices, (s) => s.tid)].map(([tid, own]) =>
          sliceRow(
            `thread ${tid ?? "?"}${process || own[0].kind !== "runq" ? "" : ` ${own[0].name}`}`,
            (process?.depth ?? -1) + 2,
            own,
            process,
          ),
        ),
      ]),
    ),
    cpus: [...cpus].sort(([a], [b]) => a - b).map(([cpu, slices]) => sliceRow(`CPU ${cpu}`, 1, slices)),
    others: [...others].map(([kind, slices]) => sliceRow(kind, 1, slices)),
  };
});

/** How many of a folded process's descendants live at each pixel, and where the critical path runs through them. */
function paintDescendants(p: Paint, process: Process): void {
  const { list } = processes(),
    steps = new Int32Array(p.width + 2),
    onPath = new Int32Array(p.width + 2);
  const mark = (into: Int32Array, start: number, length: number): void => {
    if (start > p.right || start + length < p.left) return;
    into[Math.max(0, p.x(start) | 0)]++;
    into[Math.min(p.width, p.x(start + length) | 0) + 1]--;
  };
  for (let i = process.place + 1; i < process.end; i++) {
    mark(steps, list[i].start, list[i].length);
    for (const link of list[i].path) mark(onPath, link[0], link[1]);
  }
  for (const [counts, y, height, ink] of [
    [steps, LINE - 6, 3, "text"],
    [onPath, LINE - 3, 3, "path"],
  ] as const) {
    p.pen.fillStyle = p.colours[ink];
    p.pen.globalAlpha = ink === "text" ? 0.35 : 1;
    for (let x = 0, alive = 0, from = 0; x <= p.width + 1; x++) {
      if (!alive) from = x;
      if (!(alive += counts[x]) && x > from) p.pen.fillRect(from, y, x - from, height);
    }
  }
}

/** What a branch is about: the process in it with the most CPU time, and the file that it seems to work on. */
function titleOf(branch: Process): [comm: string, text: string] {
  const main = processes()
    .list.slice(branch.place, Math.min(branch.end, branch.place + 500))
    .reduce((a, b) => ((b.cpu ?? 0) > (a.cpu ?? 0) ? b : a));
  const file = /([^\s/]+\.(c|cc|cpp|cxx|rs|go|java|ts|py|S))(\s|$)/.exec(main.command ?? "")?.[1];
  return [main.comm, file ? `${main.comm} ${file}` : (main.command ?? main.comm)];
}

const jobRows = new Map<Process, Row>();

/** Many children side by side, on as many levels as ran at once. */
function jobsRow(parent: Process): Row {
  const jobs = parent.children.map((child) => {
    const [hue, name] = titleOf(child);
    return {
      time: child.start,
      value: child.length,
      pid: child.pid,
      tid: null,
      cpu: null,
      inSample: true,
      level: 0,
      kind: `${child.comm} ${child.pid}`,
      name,
      hue,
      process: child,
    };
  });
  return sliceRow(`its ${count(jobs.length)} children`, parent.depth + 2, jobs, parent);
}

function processRow(process: Process, isOpen: boolean, folds: boolean): Row {
  const below = process.end - process.place - 1;
  return {
    label: `${process.comm} ${process.pid}${!isOpen && below ? ` +${count(below)}` : ""}`,
    depth: process.depth + 1,
    height: LINE + 2,
    process,
    isOpen,
    key: folds ? String(process.place) : undefined,
    paint(p) {
      p.pen.fillStyle = p.hues[hueOf(process.comm, p.hues.length)];
      const isWide =
        Math.min(p.x(process.start + process.length), p.width + ROOM_FOR_TEXT) -
          Math.max(p.x(process.start), 0) >=
        ROOM_FOR_TEXT;
      bar(
        p,
        process.start,
        process.length,
        1,
        LINE - 2,
        isWide ? `${process.hasFailed ? "✕ " : ""}${process.command ?? process.comm}` : undefined,
      );
      const end = p.x(process.start + process.length);
      if (end > 0 && !isWide) {
        p.pen.fillStyle = p.colours.faint;
        write(
          p.pen,
          `${show(process.length, "ns")}  ${titleOf(process)[1]}`,
          end + 6,
          10,
          Math.min(p.width - end - 8, 500),
        );
      }
      p.pen.fillStyle = p.colours.path;
      let painted = -1;
      for (const [start, length] of process.path) {
        const reach = Math.ceil(p.x(start + length));
        if (reach > painted) bar(p, start, length, LINE - 3, 3);
        painted = Math.max(painted, reach);
      }
      if (!isOpen && below) paintDescendants(p, process);
    },
    describe: (time, slack) =>
      time + slack < process.start || time - slack > process.start + process.length
        ? undefined
        : [
            (process.command ?? process.comm).slice(0, 300),
            `${show(process.length, "ns")}, ${show(process.cpu, "ns")} of CPU, ${process.status}`,
            ...(process.path.length ? ["on the critical path"] : []),
          ],
  };
}

/** flipped has the keys of the rows that the user has folded or unfolded. */
export function isOpen(process: Process, flipped: Set<string>): boolean {
  const isUsual =
    process.depth < 60 &&
    (process.depth < 1 || process.children.length <= MANY_CHILDREN) &&
    (process.depth < 1 ||
      processes().list.length < 2000 ||
      process.end - process.place > processes().list.length / 3);
  return isUsual !== flipped.has(String(process.place));
}

export function briefKey(parent: Process | undefined): string {
  return `brief${parent?.place ?? ""}`;
}

function section(title: string, rows: Row[], flipped: Set<string>): Row[] {
  const heading = {
    label: title,
    depth: 0,
    height: LINE + 4,
    key: title,
    isOpen: !flipped.has(title),
    isHeading: true,
  };
  return !rows.length ? [] : heading.isOpen ? [heading, ...rows] : [heading];
}

/** Of many children, those that would be thinner than a pixel are left to the row that has them all. */
export function isBrief(process: Process): boolean {
  return (
    !!process.parent &&
    process.parent.children.length > MANY_CHILDREN &&
    process.length < process.parent.length / 500 &&
    !process.hasFailed
  );
}

export function upperRows(flipped: Set<string>): Row[] {
  const { list } = processes(),
    { threads, cpus, others } = sliceRows(),
    rows: Row[] = [];
  for (let place = 0; place < list.length;) {
    const process = list[place],
      own = threads.get(process) ?? [],
      open = isOpen(process, flipped);
    if (isBrief(process) && !flipped.has(briefKey(process.parent))) {
      place = process.end;
      continue;
    }
    rows.push(processRow(process, open, own.length + process.children.length > 0));
    if (open) for (const row of own) rows.push(row);
    if (process.children.length > MANY_CHILDREN) {
      const jobs = jobRows.get(process) ?? jobsRow(process),
        brief = process.children.filter(isBrief).length,
        key = briefKey(process);
      jobRows.set(process, jobs);
      rows.push(jobs);
      if (open && brief)
        rows.push({
          label: `${count(brief)} brief ones`,
          depth: process.depth + 2,
          height: LINE + 2,
          key,
          isOpen: flipped.has(key),
        });
    }
    place = open ? place + 1 : process.end;
  }
  return [
    ...section("CPUs", cpus, flipped),
    ...section("Pairs", others, flipped),
    ...section("Processes", rows, flipped),
    ...section("Other threads", threads.get(undefined) ?? [], flipped),
  ];
}
