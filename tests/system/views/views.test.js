import assert from "node:assert/strict";
import { test } from "node:test";

import { call, MARKUP, open, PHONE } from "./browser.js";

const texts = (view, selector) => view.locator(selector).allTextContents();
const background = (view) => view.evaluate(() => getComputedStyle(document.body).backgroundColor);
const completed = async () => (await call("list_tasks", { status: "completed" })).tasks.map((task) => task.title);

test("the checklist says when it is empty, and shows a failure", async (t) => {
  assert.ok(await (await open(t, "list_tasks", {})).view.getByText("No tasks here.").isVisible());
  const { view, screenshot } = await open(t, "list_tasks", { status: "lost" });
  assert.match(await view.getByRole("alert").textContent(), /status: send one of/);
  assert.ok(await view.getByText("No tasks here.").isHidden());
  await screenshot("checklist-error");
});

test("the checklist completes and reopens a task, and turns its pages, by keyboard", async (t) => {
  await call("add_task", { title: "Order pea seed", priority: "high", due_date: "2020-01-05" });
  await call("add_task", { title: "Clean the racks", description: "Both in the glasshouse", due_date: "2099-03-01" });
  await call("add_task", { title: MARKUP, description: "w".repeat(500), priority: "low" });
  const { page, view, screenshot, tabIn } = await open(t, "list_tasks", { limit: 2 });
  await tabIn();
  for (const key of ["Tab", "Space"]) await page.keyboard.press(key);
  await view.getByText("1 of 2 done · 3 in all").waitFor();
  assert.deepEqual(await completed(), ["Clean the racks"]);
  await screenshot("checklist");

  await page.keyboard.press("Space");
  await view.getByText("0 of 2 done").waitFor();
  assert.deepEqual(await completed(), []);
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await view.getByText("0 of 3 done").waitFor();
  assert.deepEqual(await texts(view, ".title"), ["Order pea seed", "Clean the racks", MARKUP]);
});

test("a tick that the server refuses is taken back, with the reason", async (t) => {
  const { task } = await call("add_task", { title: "Gone soon" });
  const { view, screenshot } = await open(t, "list_tasks", {}, { width: PHONE, theme: "dark" });
  await call("delete_task", { task_id: task.task_id });
  await view.getByLabel("Gone soon").click();
  await view.getByText("Task not found.").waitFor();
  assert.equal(await view.getByLabel("Gone soon").isChecked(), false);
  await screenshot("checklist-phone");
});

test("a view follows the host's theme as it changes", async (t) => {
  const { page, view } = await open(t, "list_tasks", { brief: true }, { theme: "dark" });
  assert.equal(await background(view), "rgb(18, 18, 18)");
  const styles = { variables: { "--color-background-primary": "rgb(250, 249, 245)" } };
  await page.evaluate((context) => window.bridge.setHostContext(context), { theme: "light", styles });
  await view.waitForFunction(() => document.documentElement.dataset.theme === "light");
  assert.equal(await background(view), "rgb(250, 249, 245)");
});

async function grow(name, trays, harvestedGrams) {
  const property_id = (await call("create_property", { name })).property.id;
  if (trays) {
    const cropId = (await call("create_crop_type", { property_id, name: "Pea", daysToHarvest: 10 })).crop.id;
    const sown = { property_id, cropId, quantity: trays, startDate: "2026-03-02" };
    const batchId = (await call("create_production_batch", sown)).batch.id;
    await call("update_production_batch", { batchId, status: "harvested", harvestedGrams });
  }
  return property_id;
}

const metrics = ["harvest_grams", "tray_count", "yield_per_tray"];

test("the comparison charts the metric that is chosen, above every figure", async (t) => {
  const sites = [["Riverside", 48, 12000], ["Hillside", 60, 16000], ["Old Dairy", 24, 8000], ["Rooftop", 18, 4000]];
  const propertyIds = [];
  for (const site of sites) propertyIds.push(await grow(...site));
  const input = { propertyIds, metrics, timeframe: "2026-01-01/2026-03-31" };
  const { page, view, screenshot, tabIn } = await open(t, "compare_properties", input);
  assert.deepEqual(await texts(view, "#chart .value"), ["16,000 g", "12,000 g", "8,000 g", "4,000 g"]);
  const widths = await view.locator(".bar").evaluateAll((bars) => bars.map((bar) => bar.offsetWidth));
  assert.deepEqual(widths.map((width) => Math.round((100 * width) / widths[0])), [100, 75, 50, 25]);
  assert.deepEqual(await texts(view, "tbody tr:first-child > *"), ["Riverside", "12,000 g", "48", "250 g"]);
  await screenshot("comparison");

  await tabIn();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await view.getByRole("button", { name: "Yield per tray", pressed: true }).waitFor();
  assert.deepEqual(await texts(view, "#chart .name"), ["Old Dairy", "Hillside", "Riverside", "Rooftop"]);
});

test("the comparison fits a phone, keeps names as text, and has an empty and an error state", async (t) => {
  const propertyIds = [await grow(MARKUP, 10, 2500), await grow("Fallow")];
  const all = { propertyIds, metrics: [...metrics, "batch_count", "zone_utilization"] };
  const { view, screenshot } = await open(t, "compare_properties", all, { width: PHONE, theme: "dark" });
  assert.deepEqual(await texts(view, "#chart .name, tbody th"), [MARKUP, "Fallow", MARKUP, "Fallow"]);
  await screenshot("comparison-phone");

  const empty = await open(t, "compare_properties", { propertyIds: propertyIds.slice(1), metrics });
  assert.ok(await empty.view.getByText("Nothing to chart yet.").isVisible());
  const failed = await open(t, "compare_properties", { propertyIds: ["nowhere"], metrics });
  assert.notEqual(await failed.view.getByRole("alert").textContent(), "");
  assert.ok(await failed.view.locator("main").isHidden());
});

test("the manual's example shows a roll, and rolls again", async (t) => {
  const { view } = await open(t, "roll", {});
  const roll = view.getByRole("heading", { name: /^[1-6]$/ });
  await roll.evaluate((heading) => heading.replaceChildren());
  await view.getByRole("button", { name: "Again" }).click();
  await roll.waitFor();
});
