// Two sides: each change with its interval and its runs, their trees as one, and the difference of their stacks.
import { colour, el, having, link, prose, searchBox, table, toggle, type Child } from "./dom";
import { chosenRoot, flameControls, flameGraph, hasFlames, isFound, weigh } from "./flames";
import { count, quote, show, signed } from "./format";
import { notes } from "./overview";
import { groupBy, lazy, lines, type Maybe } from "./sections";
import { get, go, remember, type View } from "./state";

type Head = [base: string, next: string, baseRuns: number, nextRuns: number, rows: number, lead: string];

const data = lazy(() => {
  const [[base, next, baseRuns, nextRuns, all, lead], options, ...rest] =
    lines<[Head, string[], ...unknown[][]]>("comparison");
  const rows = rest.map((line) => ({
    kind: line.shift() as string,
    metric: line.shift() as string,
    scope: line.shift() as string,
    unit: line.shift() as string | null,
    before: line.shift() as Maybe,
    after: line.shift() as Maybe,
    change: line.shift() as Maybe,
    low: line.shift() as Maybe,
    high: line.shift() as Maybe,
    p: line.shift() as string,
    verdict: line.shift() as string,
    lost: line.shift() as string,
    node: line.shift() as number,
    parent: line.shift() as number,
    start: line.shift() as number,
    isEcho: line.shift() as boolean,
    runs: line.shift() as Maybe[],
  }));
  return { base, next, baseRuns, nextRuns, all, lead, options, rows };
});

type Row = ReturnType<typeof data>["rows"][number];

const TITLES = [
  "#base",
  "#new",
  "#change",
  "95% interval",
  "runs: base ○ above, new ● below",
  "#p",
  "verdict",
];
const SIGNS: Record<string, string> = { worse: "▲ ", better: "▼ ", new: "+ ", gone: "− " };

function placed(tag: string, from: number, to = from): HTMLElement {
  const element = el(tag);
  element.style.left = `${100 * from}%`;
  if (to > from) element.style.width = `${100 * (to - from)}%`;
  return element;
}

/** All rows have one scale, on which large changes are drawn closer. */
function interval({ change, low, high, verdict }: Row): Child {
  const x = (share: number): number => 0.5 + Math.atan(3 * share) / Math.PI,
    words = `${signed(low)} to ${signed(high)}`;
  return (
    change !== null &&
    having(
      el(
        `div.strip.${verdict}`,
        placed("i.zero", 0.5),
        low !== null && high !== null && placed("i.range", x(low), x(high)),
        placed("i.point", x(change)),
      ),
      { title: words, role: "img", "aria-label": words },
    )
  );
}

function dots({ runs, unit }: Row): HTMLElement {
  const known = runs.filter((n) => n !== null),
    least = Math.min(...known),
    span = Math.max(...known) - least;
  return el(
    "div.strip.runs",
    ...runs.map(
      (n, i) =>
        n !== null &&
        having(placed(i < data().baseRuns ? "i.dot.base" : "i.dot.next", span ? (n - least) / span : 0.5), {
          title: show(n, unit),
        }),
    ),
  );
}

function cells(row: Row): Child[] {
  return [
    show(row.before, row.unit),
    show(row.after, row.unit),
    signed(row.change),
    interval(row),
    dots(row),
    row.p,
    el(`span.${row.verdict}`, (SIGNS[row.verdict] ?? "") + row.verdict, row.lost && ` ⚠ ${row.lost} lost`),
  ];
}

function drawChanges(into: HTMLElement): undefined {
  const { rows, all, lead, baseRuns, nextRuns } = data(),
    found = el("div"),
    showsAll = get("all") !== "";
  function search(): void {
    const wanted = get("search").toLowerCase();
    const kept = rows.filter(
      (row) =>
        row.kind !== "branch" &&
        `${row.metric} ${row.scope}`.toLowerCase().includes(wanted) &&
        (showsAll ||
          wanted ||
          row.kind === "run" ||
          row.kind === "measure" ||
          (row.verdict in SIGNS && !row.isEcho)),
    );
    found.replaceChildren(
      table(
        ["metric", "~of", ...TITLES],
        kept,
        (row) => [
          row.metric,
          row.kind === "run" || row.kind === "measure"
            ? "whole run"
            : el("span", el("span.note", `${row.kind} `), row.scope),
          ...cells(row),
        ],
        60,
      ),
    );
  }
  into.append(
    el(
      "div.sheet",
      el(
        "div.lead",
        ...lead
          .split("\n")
          .filter(Boolean)
          .map((line) => el("p", prose(line))),
      ),
      notes(),
      el(
        "div.tools",
        searchBox("Search the rows", get("search"), (text) => {
          remember({ search: text });
          search();
        }),
        toggle("unchanged rows too", showsAll, (isOn) => go({ all: isOn ? 1 : null })),
        el(
          "span.note",
          `Medians of ${count(baseRuns)} and ${count(nextRuns)} runs.`,
          rows.length < all &&
            ` Of ${count(all)} rows, the page has the ${count(rows.length)} that weigh most; --no-fold prints all.`,
        ),
      ),
      found,
    ),
  );
  search();
}

function drawTree(into: HTMLElement): undefined {
  const branches = data()
    .rows.filter((row) => row.kind === "branch")
    .sort((a, b) => a.start - b.start || a.node - b.node);
  const nodes = new Set(branches.map((row) => row.node)),
    children = groupBy(branches, (row) => (nodes.has(row.parent) ? row.parent : 0));
  const flipped = new Set(get("flip").split(",").filter(Boolean).map(Number)),
    shown: [Row, number, boolean][] = [];
  for (
    let todo = (children.get(0) ?? []).toReversed().map((row): [Row, number] => [row, 0]), next;
    (next = todo.pop());
  ) {
    const [row, depth] = next,
      isOpen = (depth === 0 || branches.length < 60 || row.verdict in SIGNS) !== flipped.has(row.node);
    shown.push([row, depth, isOpen]);
    if (isOpen)
      for (const child of (children.get(row.node) ?? []).toReversed()) todo.push([child, depth + 1]);
  }
  into.append(
    el(
      "div.sheet",
      el("p.note", `The ${branches[0].metric} of each process with its descendants.`),
      table(["~process", ...TITLES], shown, ([row, depth, isOpen]) => {
        const name = el(
          "span.branch",
          !children.has(row.node)
            ? `\u2003${row.scope}`
            : having(
                link(`${isOpen ? "▾" : "▸"} ${row.scope}`, () => {
                  if (!flipped.delete(row.node)) flipped.add(row.node);
                  go({ flip: [...flipped].join(",") });
                }),
                { "aria-label": `${row.scope} (${row.node})`, "aria-expanded": String(isOpen) },
              ),
        );
        name.style.paddingLeft = `${Math.min(depth, 20)}em`;
        return [name, ...cells(row)];
      }),
    ),
  );
}

function drawDifference(into: HTMLElement): undefined {
  const root = chosenRoot(),
    { baseRuns, nextRuns } = data();
  const [base, next] = [baseRuns, nextRuns].map(
    (runs, side) => weigh((cell) => (cell[1] === side ? cell[4] / runs : 0)).total,
  );
  const [worse, better, same, found] = ["grown", "shrunk", "wait", "found"].map(colour);
  into.append(
    el(
      "div.tools",
      ...flameControls(() => paint()),
      el("span.legend.grown", "more in new"),
      el("span.legend.shrunk", "less in new"),
      el("span.note", "A frame is as wide as both sides together. Colour is no test of significance."),
    ),
  );
  const paint = flameGraph(into, {
    root,
    widths: base.map((weight, i) => weight + next[i]),
    ink(frame) {
      const [a, b] = [base[frame.place], next[frame.place]],
        strength = Math.min(100, (250 * Math.abs(b - a)) / (a + b) || 0);
      return isFound(frame)
        ? found
        : `color-mix(in oklab, ${b > a ? worse : better} ${strength.toFixed(0)}%, ${same})`;
    },
    describe: ({ name, place }) => [
      name,
      `${show(base[place], root.object)} → ${show(next[place], root.object)} in a mean run`,
      base[place] ? signed(next[place] / base[place] - 1) : "only in new",
    ],
  });
}

const command =
  (...rest: string[]) =>
  (): string =>
    ["kerf", "compare", data().base, data().next, ...data().options, ...rest].map(quote).join(" ");

export const comparisonTitle = (): string => `${data().base} → ${data().next}`;

export const comparisonViews: View[] = [
  { name: "changes", title: "Changes", isOffered: () => true, draw: drawChanges, command: command() },
  {
    name: "tree",
    title: "Tree",
    isOffered: () => data().rows.some((row) => row.kind === "branch"),
    draw: drawTree,
    command: command("--tree"),
  },
  {
    name: "difference",
    title: "Profile",
    isOffered: hasFlames,
    draw: drawDifference,
    command: command(),
  },
];
