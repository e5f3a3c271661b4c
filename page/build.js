// Bundles src/ into page.html, the template that kerf embeds. Its policy allows that script and style alone.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

/** @type {(entry: string) => string} */
const bundle = (entry) =>
  buildSync({ entryPoints: [entry], bundle: true, minify: true, write: false, target: "es2022" })
    .outputFiles.map((file) => file.text)
    .join("");

/** @type {(text: string) => string} */
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

const licence = readFileSync("node_modules/uplot/LICENSE", "utf8");
const script = `/* This includes uPlot.\n${licence.replaceAll("\r", "")}*/\n${bundle("src/main.ts")}`;
const style = bundle("src/page.css");
const policy =
  `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; ` +
  "base-uri 'none'; form-action 'none'";

writeFileSync(
  "page.html",
  `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Kerf</title>
<style>${style}</style>
<body>
<noscript>This report needs JavaScript. It makes no request.</noscript>
<!--data-->
<script>${script}</script>
`,
);
