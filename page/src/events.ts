// The list of events, with a search, and a switch for each type and each subsystem.
import { el, link, searchBox, table, toggle } from "./dom";
import { count, moment } from "./format";
import { groupBy, lazy, lines, type Maybe } from "./sections";
import { command, get, go, goToTime, remember, selection, type View } from "./state";
import { timeline } from "./timeline";

type Event = [time: number, type: number, pid: Maybe, tid: Maybe, comm: string | null, text: string];

const data = lazy(() => {
  const [[all, kept] = [0, 0], ...rows] = lines<[number[], ...unknown[]]>("events");
  const types = (rows.slice(0, rows.length - kept) as [string, number][]).map(([name, events], place) => ({
    name,
    events,
    place,
    system: name.startsWith("#") ? "assignments" : (/^(\w+):\S/.exec(name)?.[1] ?? "others"),
  }));
  return { all, types, list: rows.slice(types.length) as Event[] };
});

function switches(off: Set<number>): HTMLElement {
  const set = (places: number[], isOn: boolean): void => {
    for (const place of places) off[isOn ? "delete" : "add"](place);
    go({ off: [...off].join(",") });
  };
  const { types } = data();
  return el(
    "aside.switches",
    toggle("all", !off.size, (isOn) =>
      set(
        types.map((t) => t.place),
        isOn,
      ),
    ),
    ...[...groupBy(types, (type) => type.system)].map(([system, own]) =>
      el(
        "div.system",
        toggle(
          system,
          own.some((t) => !off.has(t.place)),
          (isOn) =>
            set(
              own.map((t) => t.place),
              isOn,
            ),
        ),
        ...own.map((t) =>
          el(
            "div.type",
            toggle(t.name, !off.has(t.place), (isOn) => set([t.place], isOn)),
            el("span.note", count(t.events)),
          ),
        ),
      ),
    ),
  );
}

function draw(into: HTMLElement): undefined {
  const { all, list } = data(),
    range = selection(),
    off = new Set(get("off").split(",").filter(Boolean).map(Number));
  const found = el("div"),
    tally = el("span.tally"),
    hasLine = timeline.isOffered();
  function search(): void {
    const words = get("search").toLowerCase().split(/\s+/).filter(Boolean);
    const rows = list.filter(
      ([time, type, pid, tid, comm, text]) =>
        !off.has(type) &&
        range.has(pid, time) &&
        words.every((word) => `${comm ?? ""} ${pid ?? ""} ${tid ?? ""} ${text}`.toLowerCase().includes(word)),
    );
    tally.textContent = `${count(rows.length)} of ${count(list.length)} events`;
    found.replaceChildren(
      table(["#time", "program", "#thread", "~event"], rows, ([time, , pid, tid, comm, text]) => [
        hasLine ? link(moment(time), () => goToTime(time, 0, pid)) : moment(time),
        comm,
        String(tid ?? ""),
        el("code", text),
      ]),
    );
  }
  into.append(
    switches(off),
    el(
      "div.list",
      el(
        "div.tools",
        searchBox("Search the events", get("search"), (text) => {
          remember({ search: text });
          search();
        }),
        tally,
        list.length < all &&
          el(
            "span.note",
            `They are a sample of ${count(all)}, so a search can miss one. The command above has all.`,
          ),
      ),
      found,
    ),
  );
  search();
}

export const events: View = {
  name: "events",
  title: "Events",
  isOffered: () => data().all > 0,
  draw,
  command: () => command("dump"),
};
