// How long a page takes to open, and a frame while the time line pans: node speed.js PAGE
import { browse } from "./browse.js";

await browse([process.argv[2]], async (page, url) => {
  const start = performance.now(),
    seconds = (since) => ((performance.now() - since) / 1000).toFixed(2);
  await page.goto(url);
  await page.locator(".tile").first().waitFor();
  console.log(`  opens in ${seconds(start)} s`);
  for (const tab of (await page.locator("nav button").all()).slice(1)) {
    const since = performance.now();
    await tab.click();
    console.log(`  ${await tab.textContent()}: ${seconds(since)} s`);
  }
  await page.keyboard.press("2");
  await page.keyboard.press("w");
  const frames = await page.locator(".upper").evaluate(async (pane) => {
    const times = [];
    for (let i = 0, last = performance.now(); i < 120; i++) {
      pane.dispatchEvent(new KeyboardEvent("keydown", { key: "ad"[i % 2] }));
      await new Promise(requestAnimationFrame);
      times.push(-last + (last = performance.now()));
    }
    return times.sort((a, b) => a - b);
  });
  console.log(`  a frame of panning: median ${frames[60].toFixed(0)} ms, p95 ${frames[114].toFixed(0)} ms`);
});
