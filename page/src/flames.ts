// The tree of sampled functions, and its flame graph.
import { choice, colour, el, having, prepare, searchBox, showTip, write, type Child } from "./dom";
import { has, lazy, lines } from "./sections";
import { get, getNumber, go, remember } from "./state";

export interface Frame {
  place: number;
  parent: Frame | undefined;
  children: Frame[];
  depth: number;
  name: string;
  object: string | null;
}
export type Cell = [node: number, slice: number, pid: number, samples: number, weight: number];

const LINE = 19,
  MOST_DEPTH = 400;

export const flames = lazy(() => {
  const [[names, nodes, origin, slice, byPid, isCut], ...rows] =
    lines<[[number, number, number, number, boolean, boolean], ...unknown[]]>("flames");
  const frames: Frame[] = [];
  for (const [above, named] of rows.slice(names, names + nodes) as number[][]) {
    const parent = above < 0 ? undefined : frames[above],
      [name, object] = rows[named] as [string, string | null];
    frames.push({
      place: frames.length,
      parent,
      children: [],
      depth: parent ? parent.depth + 1 : 0,
      name,
      object,
    });
    parent?.children.push(frames[frames.length - 1]);
  }
  for (const frame of frames) frame.children.sort((a, b) => (a.name < b.name ? -1 : 1));
  return {
    frames,
    roots: frames.filter((frame) => !frame.parent),
    cells: rows.slice(names + nodes) as Cell[],
    origin,
    slice,
    byPid,
    isCut,
  };
});

export function hasFlames(): boolean {
  return has("flames") && flames().roots.length > 0;
}

export interface Weights {
  self: Float64Array;
  total: Float64Array;
}

export function weigh(weightOf: (cell: Cell) => number): Weights {
  const { frames, cells } = flames(),
    self = new Float64Array(frames.length);
  for (const cell of cells) self[cell[0]] += weightOf(cell);
  const total = self.slice();
  for (const frame of frames.toReversed()) if (frame.parent) total[frame.parent.place] += total[frame.place];
  return { self, total };
}

/** Each frame below a root, before its children. isOutermost is false within a call of the same name. */
export function walk(root: Frame, visit: (frame: Frame, isOutermost: boolean) => void): void {
  const open = new Map<string, number>(),
    todo = root.children.map((frame): [Frame, number] => [frame, 1]);
  for (let next; (next = todo.pop());) {
    const [frame, step] = next,
      depth = open.get(frame.name) ?? 0;
    open.set(frame.name, depth + step);
    if (step < 0) continue;
    visit(frame, depth === 0);
    todo.push([frame, -1]);
    for (const child of frame.children) todo.push([child, 1]);
  }
}

export interface FlameLook {
  root: Frame;
  widths: Float64Array;
  ink(frame: Frame): string;
  describe(frame: Frame): string[];
  choose?(frame: Frame): void;
}

/** Adds it to an element of the document. Gives the function that paints it again. */
export function flameGraph(into: HTMLElement, look: FlameLook): () => void {
  const canvas = having(document.createElement("canvas"), {
    tabindex: "0",
    role: "application",
    "aria-label": "Flame graph",
  });
  const said = having(
    el("p.note", "Click or Enter zooms in on a frame, and the top one goes back. Arrows move."),
    { "aria-live": "polite" },
  );
  const box = el("div.flames", canvas),
    { root, widths } = look,
    rootOf = (frame: Frame): Frame => (frame.parent ? rootOf(frame.parent) : frame);
  const saved = flames().frames.at(getNumber("frame") ?? Infinity);
  let zoomed = saved && widths[saved.place] > 0 && rootOf(saved) === root ? saved : root,
    cursor: Frame | undefined;
  let boxes: { frame: Frame; x: number; width: number }[] = [];
  into.append(box, said);

  function lay(frame: Frame, x: number, width: number): void {
    if (width < 0.5 || frame.depth > MOST_DEPTH) return;
    boxes.push({ frame, x, width });
    for (const child of frame.children) {
      const share = (width * widths[child.place]) / widths[frame.place] || 0;
      lay(child, x, share);
      x += share;
    }
  }
  function paint(): void {
    const width = box.clientWidth,
      text = colour("on-hue");
    boxes = [];
    for (let above = zoomed.parent; above; above = above.parent) boxes.push({ frame: above, x: 0, width });
    lay(zoomed, 0, width);
    const pen = prepare(
      canvas,
      width,
      LINE * (1 + boxes.reduce((most, b) => Math.max(most, b.frame.depth), 0)),
    );
    for (const { frame, x, width: own } of boxes) {
      pen.fillStyle = look.ink(frame);
      pen.fillRect(x, frame.depth * LINE, Math.max(own - 1, 0.5), LINE - 1);
      pen.fillStyle = pen.strokeStyle = text;
      if (frame === cursor) pen.strokeRect(x + 1, frame.depth * LINE + 1, own - 3, LINE - 3);
      write(pen, frame.parent ? frame.name : `all (${frame.name})`, x + 4, frame.depth * LINE + 10, own - 8);
    }
  }
  function zoom(frame: Frame): void {
    remember({ frame: (zoomed = frame).place });
    look.choose?.(frame);
    paint();
  }
  const at = (event: MouseEvent): Frame | undefined =>
    boxes.find(
      (b) =>
        b.frame.depth === Math.floor(event.offsetY / LINE) &&
        b.x <= event.offsetX &&
        event.offsetX < b.x + b.width,
    )?.frame;
  canvas.onpointermove = (event) => showTip(event, ((frame) => frame && look.describe(frame))(at(event)));
  canvas.onpointerleave = (event) => showTip(event, undefined);
  canvas.onclick = (event) => zoom(at(event) ?? zoomed);
  canvas.onkeydown = (event) => {
    const now = cursor ?? zoomed,
      peers = boxes.filter((b) => b.frame.depth === now.depth).map((b) => b.frame);
    const widest = now.children
      .toSorted((a, b) => widths[b.place] - widths[a.place])
      .find((c) => boxes.some((b) => b.frame === c));
    const moves: Record<string, Frame | undefined> = {
      ArrowUp: now.parent,
      ArrowDown: widest,
      Enter: now,
      ArrowLeft: peers[peers.indexOf(now) - 1],
      ArrowRight: peers[peers.indexOf(now) + 1],
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    said.textContent = look.describe((cursor = moves[event.key] ?? now)).join(" · ");
    if (event.key === "Enter") zoom(now);
    else paint();
  };
  paint();
  return paint;
}

export function chosenRoot(): Frame {
  return flames().roots.find((root) => root.name === get("event")) ?? flames().roots[0];
}

/** Whether the search finds it. */
export function isFound(frame: Frame): boolean {
  const wanted = get("find").toLowerCase();
  return !!wanted && !!frame.parent && frame.name.toLowerCase().includes(wanted);
}

/** The choice of what was sampled on, and the search. */
export function flameControls(onSearch: () => void): Child[] {
  const names = flames().roots.map((root) => root.name);
  return [
    names.length > 1 && choice("Sampled on", names, chosenRoot().name, (event) => go({ event })),
    searchBox("Find a function", get("find"), (find) => {
      remember({ find });
      onSearch();
    }),
  ];
}
