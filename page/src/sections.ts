// The sections that kerf has put into the page. Each is JSON lines, of which the first names it.

export type Maybe = number | null;

interface Section {
  name: string;
  about: string;
  text: string;
}

const all: Section[] = [...document.querySelectorAll('script[type="application/x-ndjson"]')].map(
  (element) => {
    const text = element.textContent,
      end = text.indexOf("\n");
    const [name, about] = JSON.parse(text.slice(0, end)) as [string, string | null];
    return { name, about: about ?? "", text: text.slice(end + 1).trimEnd() };
  },
);

export function abouts(name: string): string[] {
  return all.filter((section) => section.name === name).map((section) => section.about);
}

/** Empty where there is no such section. */
export function lines<T extends unknown[]>(name: string, about = ""): T {
  const text = all.find((section) => section.name === name && section.about === about)?.text ?? "";
  return JSON.parse(`[${text.replaceAll("\n", ",")}]`) as T;
}

export function has(name: string): boolean {
  return abouts(name).length > 0;
}

/** Made at its first use, so that a view that is not opened costs nothing. */
export function lazy<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item),
      group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
