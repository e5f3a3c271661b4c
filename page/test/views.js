// Uses a page as a person would, and holds what it shows to what kerf prints: node views.js CHECK PAGE...
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { browse } from "./browse.js";

const rowsOf = (command) =>
  execFileSync("sh", ["-c", `${command} --json 2>/dev/null`], { encoding: "utf8", maxBuffer: 1 << 28 })
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const shownCommand = (page) => page.locator(".command").textContent();
const open = (page, title) => page.locator("nav").getByText(title).click();
const whole = (text) => Number(/[\d,]+/.exec(text)[0].replaceAll(",", ""));
const fact = (scope, name) => scope.locator(`dl > div:has(dt:text-is("${name}")) dd`).textContent();
const cells = (scope) =>
  scope
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
const picture = (canvas) => canvas.evaluate((element) => element.toDataURL());

/** A time as the page shows it, to its three digits. */
function isTime(text, ns) {
  const [number, unit] = text.split(" "),
    shown = Number(number) * { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 }[unit];
  assert.ok(Math.abs(shown - ns) <= 0.0051 * ns, `${text} is not ${ns} ns`);
}

/** Waits until the fragment has a state for which this holds. */
async function state(page, holds) {
  for (let tries = 0; tries < 200; tries++) {
    const now = Object.fromEntries(new URLSearchParams(await page.evaluate("location.hash.slice(1)")));
    if (holds(now)) return now;
    await page.waitForTimeout(50);
  }
  assert.fail(`${holds} never held of ${page.url()}`);
}

/** A canvas is painted in the frame after a change. */
const nextFrame = (page) => page.evaluate("new Promise(requestAnimationFrame)");

async function drag(page, locator, from, to) {
  const box = await locator.boundingBox(),
    y = box.y + Math.min(box.height / 2, 40);
  await page.mouse.move(box.x + from * box.width, y);
  await page.mouse.down();
  await page.mouse.move(box.x + to * box.width, y, { steps: 4 });
  await page.mouse.up();
}

async function checkDistribution(page) {
  const card = page.locator(".card", { has: page.getByText("duration(span)", { exact: true }) }),
    command = await shownCommand(page);
  const figures = rowsOf(command).find((row) => row.measure === "duration(span)");
  assert.equal(whole(await fact(card, "count")), figures.count);
  for (const name of ["min", "mean", "p50", "p99", "max"]) isTime(await fact(card, name), figures[name]);
  const counts = await card
    .locator(".bin")
    .evaluateAll((bins) => bins.map((bin) => Number(bin.dataset.count)));
  assert.equal(
    counts.reduce((a, b) => a + b),
    figures.count,
  );
  return { card, counts, figures };
}

async function checkTimeline(page) {
  const canvas = page.locator(".upper canvas"),
    before = await picture(canvas);
  assert.ok((await canvas.boundingBox()).height > 100);
  await page.keyboard.press("w");
  const zoomed = await state(page, (s) => s.left > 0);
  await nextFrame(page);
  assert.notEqual(await picture(canvas), before);
  await drag(page, canvas, 0.6, 0.55);
  const panned = await state(page, (s) => s.left > Number(zoomed.left));
  assert.ok(Math.abs(panned.right - panned.left - (zoomed.right - zoomed.left)) <= 2);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await state(page, (s) => s.right - s.left < 0.8 * (panned.right - panned.left));
  await page.keyboard.press("0");

  const [root] = rowsOf(await shownCommand(page));
  await canvas.hover({ position: { x: 700, y: 32 } });
  assert.match(await page.locator(".tip").textContent(), /daemon mixed/);
  await canvas.click({ position: { x: 700, y: 32 } });
  assert.equal(await page.locator("aside code").textContent(), root.argv.join(" "));
  isTime(await fact(page.locator("aside"), "elapsed"), root.elapsed_ns);
  isTime(await fact(page.locator("aside"), "CPU"), root.cpu_ns);
  const height = async () => (await page.locator(".upper > div").boundingBox()).height,
    unfolded = await height();
  await page.keyboard.press("ArrowLeft");
  assert.ok((await height()) < unfolded);
  await page.keyboard.press("ArrowRight");
  assert.equal(await height(), unfolded);
}

const checks = {
  async service(page, url) {
    const explained = rowsOf(await shownCommand(page)),
      findings = explained.filter((row) => row.section === "finding");
    isTime(await page.locator(".tile:has-text('CPU time') b").textContent(), explained[0].cpu_ns);
    assert.equal(
      whole(await page.locator(".tile:has-text('processes') b").textContent()),
      explained[0].processes,
    );
    assert.deepEqual(
      await page.locator(".findings li > span").allTextContents(),
      findings.map((row) => row.text.replaceAll("`", "")),
    );

    await page.keyboard.press("2");
    await checkTimeline(page);
    await open(page, "Distributions");
    const all = await checkDistribution(page);
    assert.deepEqual(
      all.counts,
      rowsOf("kerf hist trace.kerf 'duration(span)'").map((bin) => bin.count),
    );
    const processes = page.locator(".card:has-text('Name in duration(process)')");
    await processes.locator("select").selectOption("sleep");
    const [sleeps] = rowsOf(await processes.locator("code").textContent());
    assert.equal(whole(await fact(processes, "count")), sleeps.count);
    isTime(await fact(processes, "p90"), sleeps.p90);
    await all.card.locator("tbody button").first().click();
    const [slowest] = rowsOf("kerf stats trace.kerf 'duration(span)' --slowest 1");
    await state(
      page,
      (s) =>
        s.view === "timeline" && Number(s.mark) === slowest.time_ns && s.right - s.left < 4 * slowest.value,
    );

    await page.getByRole("button", { name: "All", exact: true }).click();
    await drag(page, page.locator(".ruler"), 0.4, 0.7);
    await open(page, "Distributions");
    assert.ok((await checkDistribution(page)).figures.count < all.figures.count);
    await page.reload();
    assert.match(await shownCommand(page), /^kerf stats .* --from \d+ns --to \d+ns$/);

    await open(page, "Events");
    const events = rowsOf(await shownCommand(page)),
      tally = async () => whole(await page.locator(".tally").textContent());
    assert.equal(await tally(), events.length);
    await page.getByLabel("sys", { exact: true }).uncheck();
    assert.equal(await tally(), events.filter((e) => !e.type.startsWith("sys:")).length);
    await page.keyboard.press("/");
    await page.keyboard.type("PROC:exec");
    assert.equal(await tally(), events.filter((e) => e.type === "proc:exec").length);
    await page.locator("tbody button").first().click();
    await state(page, (s) => Number(s.mark) === events.find((e) => e.type === "proc:exec").time_ns);
    await page.keyboard.press("Escape");
    await page.keyboard.press("Enter");
    await open(page, "Events");
    await page.getByLabel("all", { exact: true }).check();
    await page.getByLabel("Search the events").fill("");
    assert.match(await shownCommand(page), /^kerf dump trace.kerf --under \d+$/);
    assert.equal(await tally(), rowsOf(await shownCommand(page)).length);
    await page.getByTitle("Drop this").click();

    await open(page, "Series");
    await page.getByLabel("First").selectOption("served");
    await page.getByLabel("Second").selectOption("served");
    assert.equal(await fact(page, "correlation"), "1.00");
    await page.getByLabel("As", { exact: true }).selectOption("deviations");
    await page.locator(".u-over").hover();
    assert.match(await page.locator(".u-legend").textContent(), /σ/);
    await drag(page, page.locator(".u-over"), 0.2, 0.5);
    await state(page, (s) => s.from > 0);
    await page.getByLabel("Shown").selectOption("one against the other");
    assert.ok(rowsOf(await shownCommand(page)).length > 1);
    await page.goBack();
    await state(page, (s) => !s.layout && s.scale === "deviations");
    await page.goto(`${url}#view=series&a=served&b=(none)&from=9e15&to=9.1e15`);
    await page.reload();
    assert.equal(await fact(page, "mean of served"), "–");
  },

  async profile(page) {
    await open(page, "Profile");
    const wanted = rowsOf(await shownCommand(page)),
      list = page.locator(".functions"),
      [hottest] = wanted;
    for (const [self, total, samples, name] of await cells(list)) {
      const same = wanted.filter((row) => row.symbol === name),
        sum = (key) => same.reduce((all, row) => all + row[key], 0);
      assert.equal(whole(samples), sum("self"), name);
      assert.ok(Math.abs(parseFloat(self) - 100 * sum("self_share")) <= 0.51, name);
      assert.ok(same.length > 1 || Math.abs(parseFloat(total) - 100 * sum("total_share")) <= 0.51, name);
    }
    const canvas = page.getByLabel("Flame graph"),
      before = await picture(canvas);
    await page.getByLabel("Find a function").fill(hottest.symbol);
    assert.ok(parseFloat(await page.locator(".matched").textContent()) >= 100 * hottest.total_share - 0.51);
    assert.notEqual(await picture(canvas), before);
    await list.getByRole("button", { name: hottest.symbol, exact: true }).click();
    const callers = rowsOf(`kerf profile trace.kerf --no-inline --callers ${hottest.symbol}`).map(
      (row) => row.symbol,
    );
    assert.ok(callers.includes((await cells(page.locator(".focus")))[0][0]));
    const lines = rowsOf(`kerf profile trace.kerf --source ${hottest.symbol}`).filter((row) => row.line);
    assert.deepEqual(
      (await cells(page.locator(".source"))).map((row) => row[2].trim()),
      lines.map((row) => row.text.replaceAll("\t", "  ").trim()),
    );
    await canvas.focus();
    for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
    await state(page, (s) => s.frame > 0);
    await canvas.click({ position: { x: 50, y: 8 } });
    await state(page, (s) => s.frame === "0");
  },

  async comparison(page) {
    const cpu = rowsOf(await shownCommand(page)).find((row) => row.kind === "run" && row.metric === "cpu");
    const row = page.locator("tr:has(td:first-child:text-is('cpu')):has-text('whole run')"),
      texts = await row.locator("td").allTextContents();
    isTime(texts[2], cpu.base);
    isTime(texts[3], cpu.new);
    assert.equal(texts[4], `+${(100 * cpu.change).toFixed(1)}%`);
    assert.equal(
      await row.locator(".strip").first().getAttribute("title"),
      `+${(100 * cpu.ci_low).toFixed(1)}% to +${(100 * cpu.ci_high).toFixed(1)}%`,
    );
    assert.equal(texts.at(-1), `▲ ${cpu.verdict}`);
    assert.deepEqual(
      [await row.locator(".dot.base").count(), await row.locator(".dot.next").count()],
      [cpu.base_runs, cpu.new_runs],
    );
    await page.getByLabel("Search the rows").fill("ld");
    const found = await cells(page);
    assert.ok(found.length > 0 && found.every((shown) => shown[1].includes("ld")));
    await open(page, "Tree");
    assert.equal((await cells(page)).length, rowsOf(await shownCommand(page)).length);
    await page.locator(".branch button").first().click();
    assert.equal((await cells(page)).length, 1);
    await open(page, "Profile");
    await page.getByLabel("Flame graph").hover({ position: { x: 50, y: 8 } });
    assert.match(await page.locator(".tip").textContent(), /3 ms → 5 ms in a mean run/);
  },

  /** Visits every view in both themes, and prints all the text. */
  async tour(page, url, file) {
    for (const theme of ["light", "dark"]) {
      assert.equal(await page.locator("html").getAttribute("data-theme"), theme);
      for (const tab of await page.locator("nav button").all()) {
        await tab.click();
        await page.mouse.move(600, 150);
        assert.equal(await page.locator("img, iframe, script:not([type])").count(), 1);
        if (theme === "dark")
          console.log(`${file} ${(await page.locator(".frame").innerText()).replaceAll(/\s+/g, " ")}`);
      }
      await page.getByLabel("Theme").click();
    }
    await page.goto(`${url}#view=timeline&process=999&left=x&right=-5&row=1e9&frame=77&flip=,,&from=9&to=1`);
    assert.ok(await page.locator("main").isVisible());
    assert.match(
      await page.locator("[http-equiv]").getAttribute("content"),
      /^default-src 'none'; script-src 'sha256-[^ ]+; style-src 'sha256-/,
    );
  },
};

await browse(process.argv.slice(3), async (page, url, file) => {
  await page.goto(url);
  await checks[process.argv[2]](page, url, file);
});
