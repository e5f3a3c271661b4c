// What ran and where, what explain has found, and what is missing.
import { el, facts, link, meter, prose, table } from "./dom";
import { count, moment, percent, quote, show } from "./format";
import { groupBy, has, lines, type Maybe } from "./sections";
import { command, go, goToTime, selection, type View } from "./state";
import { processes, report, series, values, type Process } from "./trace";

interface Info {
  host?: string;
  kernel?: string;
  cpu_model?: string;
  cpus?: number;
  command?: string[];
  wall?: string;
  engine?: string;
  duration_ns: number;
  events: number;
  bytes: number;
  tags?: Record<string, string>;
}

interface Explained {
  section: string;
  text: string;
  comm: string | null;
  pid?: number;
  from_ns?: number;
  to_ns: number;
  duration_ns: number;
  share: number;
  processes: number;
  cpu_ns?: Maybe;
  cpus_used?: number;
  failed?: Maybe;
  max_rss_bytes?: Maybe;
  kind: string;
}

interface Program {
  comm: string;
  processes: number;
  cpu: Maybe;
  memory: Maybe;
  example: Process | undefined;
}

export function warnings(): string[] {
  if (!has("report")) return [];
  const { isDamaged, flaw, losses } = report();
  const lost = [...groupBy(losses, (loss) => loss[2])].map(([source, gaps]) => {
    const known = gaps.reduce((sum, gap) => sum + (gap[3] ?? 0), 0),
      isOpen = gaps.some((gap) => gap[3] === null);
    const amount = !isOpen ? count(known) : known ? `Over ${count(known)}` : "Some";
    const cause =
      source === "damage" ? "to damage" : `by ${source ? `the source ${source}` : "the recorder"}`;
    return `${amount} events are lost ${cause}, from ${moment(gaps[0][0])} on. The time line marks where.`;
  });
  return [
    ...(isDamaged
      ? [`The file is damaged or unfinished${flaw ? `: ${flaw}` : ""}. This page has what is whole in it.`]
      : []),
    ...lost,
  ];
}

export function notes(): HTMLElement | false {
  const said = lines<[string][]>("notes");
  return said.length > 0 && el("ul.notes", ...said.map(([text]) => el("li", prose(text))));
}

function reductions(): string[] {
  const { count: all, list } = processes(),
    [[events, listed] = [0, 0]] = lines<number[][]>("events"),
    { leftOut } = series();
  return [
    ...(list.length < all
      ? [`Of ${count(all)} processes, the page has the ${count(list.length)} longest.`]
      : []),
    ...[...values().values()]
      .filter((v) => v.stride > 1)
      .map(
        (v) =>
          `Of ${count(v.count)} values of ${v.measure}, it has the largest and 1 in ${count(v.stride)} of the rest. Its figures are of all.`,
      ),
    ...(listed < events
      ? [
          `Of ${count(events)} events, it lists ${count(listed)}: all of rare types, and an even sample of the others.`,
        ]
      : []),
    ...(leftOut ? [`${count(leftOut)} series are left out; -m adds one.`] : []),
  ];
}

function total(figures: Maybe[], join: (a: number, b: number) => number): Maybe {
  const known = figures.filter((figure) => figure !== null);
  return known.length ? known.reduce((a, b) => join(a, b)) : null;
}

/** Without a selection they are explain's, which also counts the processes that the page lacks. */
function programs(explained: Explained[]): Program[] {
  const chosen = selection();
  const own = groupBy(
    processes().list.filter(
      (p) => p.start < chosen.to && p.start + p.length >= chosen.from && chosen.hasProcess(p.pid, p.start),
    ),
    (p) => p.comm,
  );
  const longest = (comm: string): Process | undefined =>
    own.get(comm)?.reduce((a, b) => (b.length > a.length ? b : a));
  if (!chosen.isNarrowed) {
    return explained
      .filter((row) => row.section === "program")
      .map((row) => ({
        comm: row.comm ?? "(unknown)",
        processes: row.processes,
        cpu: row.cpu_ns ?? null,
        memory: row.max_rss_bytes ?? null,
        example: longest(row.comm ?? ""),
      }));
  }
  return [...own]
    .map(([comm, list]) => ({
      comm,
      processes: list.length,
      cpu: total(
        list.map((p) => p.cpu),
        (a, b) => a + b,
      ),
      memory: total(
        list.map((p) => p.memory),
        Math.max,
      ),
      example: longest(comm),
    }))
    .sort((a, b) => (b.cpu ?? 0) - (a.cpu ?? 0));
}

function programTable(list: Program[]): HTMLElement {
  const most = list[0].cpu || 1;
  return el(
    "section.programs",
    el("h2", "Programs"),
    selection().hasRange &&
      el("p.note", "Those that lived in the range, with the figures of their whole lives."),
    table(
      ["program", "#processes", "~CPU time", "#peak memory"],
      list,
      ({ comm, example, ...p }) => [
        example ? link(comm, () => goToTime(example.start, example.length, example.pid)) : comm,
        count(p.processes),
        meter((p.cpu ?? 0) / most, show(p.cpu, "ns")),
        show(p.memory, "bytes"),
      ],
      12,
    ),
  );
}

function placed(row: Explained, label: string): HTMLElement | false {
  const from = row.from_ns;
  return (
    typeof from === "number" &&
    link(label, () => go({ view: "timeline", from, to: row.to_ns, left: null, right: null }))
  );
}

function draw(into: HTMLElement): undefined {
  const [info] = lines<Info[]>("info"),
    explained = lines<Explained[]>("explain"),
    reduced = reductions(),
    used = programs(explained);
  const of = (section: string): Explained[] => explained.filter((row) => row.section === section),
    summary = of("summary").at(0);
  const tile = (figure: string, name: string): HTMLElement => el("div.tile", el("b", figure), name);
  into.append(
    el(
      "div.sheet",
      ...warnings().map((text) => el("p.alarm", `⚠ ${text}`)),
      info.command && el("p.ran", el("code", `$ ${info.command.map(quote).join(" ")}`)),
      el(
        "div.tiles",
        tile(show(summary?.duration_ns ?? info.duration_ns, "ns"), "wall time"),
        typeof summary?.cpu_ns === "number" && tile(show(summary.cpu_ns, "ns"), "CPU time"),
        typeof summary?.cpus_used === "number" &&
          tile(`${summary.cpus_used.toFixed(2)} of ${info.cpus ?? "?"}`, "CPUs in use"),
        summary &&
          tile(
            count(summary.processes),
            summary.failed ? `processes, ${count(summary.failed)} failed` : "processes",
          ),
        tile(count(info.events), `events in ${show(info.bytes, "bytes")}`),
      ),
      facts([
        ["host", info.host],
        ["kernel", info.kernel],
        ["CPU", info.cpu_model],
        ["started", info.wall?.replace(/T(.{8})\.\d+/, " $1 ")],
        ["engine", info.engine],
        ...Object.entries(info.tags ?? {}),
      ]),
      !info.events && el("p", "This trace has no events."),
      of("finding").length > 0 &&
        el(
          "section",
          el("h2", "Findings"),
          el(
            "ol.findings",
            ...of("finding").map((row) => el("li", prose(row.text), " ", placed(row, "Show"))),
          ),
        ),
      el(
        "div.columns",
        used.length > 0 && programTable(used),
        of("path").length > 0 &&
          el(
            "section",
            el("h2", "Critical path"),
            table(["what the end waited for", "~time on it"], of("path"), (row) => [
              placed(row, `${row.comm ?? row.kind}${row.processes > 1 ? ` × ${count(row.processes)}` : ""}`),
              meter(row.share, `${show(row.duration_ns, "ns")} (${percent(row.share)})`),
            ]),
          ),
      ),
      reduced.length > 0 &&
        el(
          "section.reduced",
          el("h2", "Left out of this page"),
          el("ul", ...reduced.map((text) => el("li", text))),
          el(
            "p",
            "For all of a part, select its range on the time line, and run ",
            el("code", command("report", "-o", "part.html")),
          ),
        ),
      notes() && el("section", el("h2", "Notes"), notes()),
    ),
  );
}

export const overview: View = {
  name: "overview",
  title: "Overview",
  isOffered: () => true,
  draw,
  command: () => command("explain"),
};
