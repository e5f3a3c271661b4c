// Opens a page in Debian's Chromium, and fails at its close if it has logged an error or made a request.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();

export async function browse(files, act, options = {}) {
  const browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-background-networking"],
  });
  try {
    for (const file of files) {
      const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options }),
        url = pathToFileURL(file).href;
      const faults = [];
      page.setDefaultTimeout(40000);
      page.on(
        "console",
        (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()),
      );
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on("dialog", (dialog) => faults.push(dialog.message()));
      page.on("request", (request) => request.url().split("#")[0] !== url && faults.push(request.url()));
      try {
        await act(page, url, file);
      } finally {
        assert.deepEqual(faults, []);
      }
    }
  } finally {
    await browser.close();
  }
}
