// Bundles the page into one document: node web/build.mjs OUT_DIR. docs/reference/api.md says how it is used.
import { createHash } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

const out = process.argv[2];
if (out === undefined) {
  console.error("usage: node web/build.mjs OUT_DIR");
  process.exit(2);
}

/** @param {string} entry */
async function bundle(entry) {
  const result = await build({
    absWorkingDir: import.meta.dirname,
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    format: "iife",
    target: ["chrome116", "firefox124", "safari17.4"],
    logLevel: "warning",
    // A report travels without the rest of the product, so it carries its own credits.
    banner: {
      js: "/* gpuscope, with Preact (c) Jason Miller and uPlot (c) Leon Sorokin. All under the MIT licence. */",
    },
  });
  const text = result.outputFiles.map((file) => file.text.trim()).join("");
  // Each of these would end the inline element early, or be taken for the place of the data.
  const hazard = /<\/script|<\/style|<!--|@DATA@/i.exec(text);
  if (hazard) throw new Error(`${entry} holds ${hazard[0]}, so it cannot be inlined`);
  return text;
}

/** @param {string} text */
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

const [script, style] = await Promise.all([bundle("src/main.tsx"), bundle("src/styles/index.css")]);
const policy = [
  "default-src 'none'",
  `script-src ${hash(script)}`,
  `style-src ${hash(style)}`,
  "img-src data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");
// Without an icon of its own, a browser would ask the server for one.
const icon = encodeURIComponent(
  "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'><rect width='24' height='24' rx='6' fill='#1868c9'/>" +
    "<path d='M4 15h4l2.5-8 3 11 2-6H20' fill='none' stroke='#fff' stroke-width='2' stroke-linejoin='round'/></svg>",
);
const page = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta name="color-scheme" content="light dark">
<title>gpuscope</title>
<link rel="icon" href="data:image/svg+xml,${icon}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript. In a terminal, <code>gpuscope report</code> prints the same as text.</noscript>
<div id="app"></div>
<script type="application/json" id="data">@DATA@</script>
<script>${script}</script>
</body>
</html>
`;

await mkdir(out, { recursive: true });
await writeFile(join(out, "page.html"), page);
// A meta tag cannot say who may frame the page. 'self' lets JupyterLab show it in a tab.
await writeFile(join(out, "policy.txt"), `${policy}; frame-ancestors 'self'`);
