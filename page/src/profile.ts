// The flame graph, the functions, and one function's callers, callees and source.
import { colour, el, hueOf, link, meter, table } from "./dom";
import {
  chosenRoot,
  flameControls,
  flameGraph,
  flames,
  hasFlames,
  isFound,
  walk,
  weigh,
  type Cell,
  type Frame,
  type Weights,
} from "./flames";
import { count, percent, show } from "./format";
import { abouts, lines } from "./sections";
import { command, get, remember, selection, type View } from "./state";

interface Hotspot {
  name: string;
  object: string | null;
  self: number;
  total: number;
  samples: number;
}
interface SourceLine {
  event: string;
  source: string | null;
  line: number | null;
  text?: string | null;
  self_share: number;
}

function sum(root: Frame, weights: Weights, samples: Weights): Hotspot[] {
  const spots = new Map<string, Hotspot>();
  walk(root, ({ name, object, place }, isOutermost) => {
    const spot = spots.get(name) ?? { name, object, self: 0, total: 0, samples: 0 };
    spot.self += weights.self[place];
    spot.samples += samples.self[place];
    spot.total += isOutermost ? weights.total[place] : 0;
    spots.set(name, spot);
  });
  return [...spots.values()]
    .filter((spot) => spot.total > 0)
    .sort((a, b) => b.self - a.self || b.total - a.total);
}

function neighbours(root: Frame, name: string, { total }: Weights): [string, number][][] {
  const sides = [new Map<string, number>(), new Map<string, number>()];
  const add = (side: number, other: string, place: number): unknown =>
    sides[side].set(other, (sides[side].get(other) ?? 0) + total[place]);
  walk(root, (frame, isOutermost) => {
    if (frame.name !== name || !isOutermost) return;
    if (frame.parent && frame.parent !== root) add(0, frame.parent.name, frame.place);
    for (const child of frame.children) add(1, child.name, child.place);
  });
  return sides.map((side) => [...side].filter(([, weight]) => weight > 0).sort((a, b) => b[1] - a[1]));
}

function source(root: Frame, name: string): HTMLElement {
  const rows = lines<SourceLine[]>("source", name).filter((row) => row.event === root.name && row.line);
  const most = Math.max(...rows.map((row) => row.self_share)) || 1;
  if (!rows.length)
    return el(
      "p.note",
      abouts("source").length
        ? "The page has lines only for the hottest functions."
        : "No source lines are known.",
    );
  return el(
    "section.source",
    el("h3", "Lines", selection().isNarrowed && ", over the whole report"),
    table(
      ["self", "line", "~source"],
      rows,
      (row) => [
        meter(row.self_share / most, percent(row.self_share)),
        `${row.source?.split("/").pop() ?? ""}:${row.line ?? ""}`,
        el("code", row.text?.replaceAll("\t", "  ") ?? ""),
      ],
      40,
    ),
  );
}

function draw(into: HTMLElement): undefined {
  const { origin, slice, byPid, isCut } = flames(),
    root = chosenRoot(),
    range = selection();
  const isIn = ([, n, pid]: Cell): boolean =>
    (!slice || (origin + (n + 1) * slice > range.from && origin + n * slice < range.to)) &&
    (!byPid || range.hasProcess(pid, origin + n * slice));
  const weights = weigh((cell) => (isIn(cell) ? cell[4] : 0)),
    samples = weigh((cell) => (isIn(cell) ? cell[3] : 0));
  const all = weights.total[root.place] || 1,
    spots = sum(root, weights, samples),
    hues = [0, 1, 2].map((n) => colour(`flame${n}`));
  const [kernel, found] = [colour("hue0"), colour("found")],
    list = el("section.functions"),
    focus = el("section.focus"),
    matched = el("span.matched");
  const share = (weight: number): HTMLElement => meter(weight / all, percent(weight / all));
  const named = (name: string): HTMLElement => link(name, () => showFocus(name));

  function showFocus(name: string | undefined): void {
    if (name === undefined) return;
    remember({ function: name });
    focus.replaceChildren(
      el("h2", name),
      el(
        "div.columns",
        ...neighbours(root, name, weights).map((side, i) =>
          table(
            [i ? "~calls" : "~called by", "total"],
            side,
            ([other, weight]) => [named(other), share(weight)],
            8,
          ),
        ),
      ),
      source(root, name),
    );
  }
  function showList(): void {
    const wanted = get("find").toLowerCase(),
      { total } = weigh((cell) => {
        let frame: Frame | undefined = flames().frames[cell[0]];
        while (wanted && frame && !isFound(frame)) frame = frame.parent;
        return wanted && frame && isIn(cell) ? cell[4] : 0;
      });
    matched.textContent = wanted ? `${percent(total[root.place] / all)} match` : "";
    list.replaceChildren(
      el("h2", "Functions"),
      table(
        ["self", "total", "#samples", "~function", "object"],
        spots.filter((spot) => spot.name.toLowerCase().includes(wanted)),
        (spot) => [share(spot.self), share(spot.total), count(spot.samples), named(spot.name), spot.object],
        20,
      ),
    );
  }

  into.append(
    el(
      "div.tools",
      ...flameControls(() => {
        paint();
        showList();
      }),
      matched,
      el(
        "span.note",
        `${count(samples.total[root.place])} samples. The kernel's frames are blue.`,
        isCut && " Rare stacks lack their inner frames.",
        range.hasRange &&
          (slice
            ? ` The range is taken in steps of ${show(slice, "ns")}.`
            : " There are too many to narrow by time."),
        range.process && !byPid && " There are too many to narrow by process.",
      ),
    ),
  );
  const paint = flameGraph(into, {
    root,
    widths: weights.total,
    ink: (frame) =>
      isFound(frame) ? found : frame.object === "[kernel]" ? kernel : hues[hueOf(frame.name, hues.length)],
    describe: ({ name, place }) => [
      name,
      `total ${percent(weights.total[place] / all)} (${show(weights.total[place], root.object)})`,
      `self ${percent(weights.self[place] / all)}`,
    ],
    choose: (frame) => showFocus(frame.parent && frame.name),
  });
  into.append(el("div.columns", list, focus));
  showList();
  showFocus((spots.find((spot) => spot.name === get("function")) ?? spots.at(0))?.name);
}

export const profile: View = {
  name: "profile",
  title: "Profile",
  isOffered: hasFlames,
  draw,
  command: () => command("profile", ...(flames().roots.length > 1 ? ["--event", chosenRoot().name] : [])),
};
