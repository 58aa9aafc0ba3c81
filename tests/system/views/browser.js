// Opens a tool's view in Chromium. MCP_URL and MCP_TOKEN name the server, and SCREENSHOTS a folder.
import assert from "node:assert/strict";
import { after } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { getToolUiResourceUri, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";
import { build } from "esbuild";
import { chromium } from "playwright-core";

const { MCP_URL, MCP_TOKEN, CHROMIUM, SCREENSHOTS } = process.env;
export const MARKUP = `<img src=x onerror="document.body.remove()"> & </script>`;
export const PHONE = 320;

const client = new Client({ name: "check", version: "1" });
// On a busy machine a page takes about as long to open as the server keeps an idle connection.
const requestInit = { headers: { Authorization: `Bearer ${MCP_TOKEN}`, Connection: "close" } };
await client.connect(new StreamableHTTPClientTransport(new URL(MCP_URL), { requestInit }));
const host = await build({ entryPoints: [`${import.meta.dirname}/host.js`], bundle: true, write: false });
const args = ["--disable-quic", "--disable-background-networking", "--disable-component-update"];
const browser = await chromium.launch({ executablePath: CHROMIUM, args });
after(() => Promise.all([browser.close(), client.close()]));

export async function call(name, input) {
  const { structuredContent } = await client.callTool({ name, arguments: input });
  assert.ok(structuredContent.success, structuredContent.error?.message);
  return structuredContent;
}

// When the test ends, the view must have asked nothing of the network, thrown nothing and fitted its width.
export async function open(test, name, input, { width = 640, theme = "light" } = {}) {
  const tool = (await client.listTools()).tools.find((each) => each.name === name);
  const [{ text: html, mimeType }] = (await client.readResource({ uri: getToolUiResourceUri(tool) })).contents;
  assert.equal(mimeType, RESOURCE_MIME_TYPE);
  const result = await client.callTool({ name, arguments: input });

  const viewport = { width, height: 900 };
  const page = await browser.newPage({ viewport, deviceScaleFactor: 2, locale: "en-GB", offline: true });
  const faults = [];
  page.on("request", (request) => faults.push(request.url()));
  page.on("pageerror", (error) => faults.push(error.message));
  await page.exposeFunction("relay", (params) => client.callTool(params));
  await page.addScriptTag({ content: host.outputFiles[0].text });
  await page.evaluate((shown) => window.showView(shown), { html, input, result, hostContext: { theme } });
  const view = page.frames()[1];
  await view.getByText("Loading…").waitFor({ state: "detached" });

  test.after(async () => {
    const overflow = await view.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    await page.close();
    assert.deepEqual({ faults, overflow }, { faults: [], overflow: 0 });
  });

  async function screenshot(file) {
    await view.waitForFunction(() => innerHeight === Math.ceil(document.documentElement.getBoundingClientRect().height));
    await page.locator("iframe").screenshot({ path: `${SCREENSHOTS}/${file}.png` });
  }

  // Focus takes a moment to cross into the frame, and a key pressed meanwhile goes to the page around it.
  async function tabIn() {
    await page.keyboard.press("Tab");
    await view.locator(":focus").waitFor();
  }
  return { page, view, screenshot, tabIn };
}
