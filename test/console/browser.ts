import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { defaultSearch, findOnPath } from "../../infra/programs/search.ts";
import { ADMIN_TOKEN } from "../support/fleet.ts";

export const HOSTILE = `<img src=x onerror=alert(1)></script><b>bold</b>&amp;`;

async function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = await Promise.all(names.map((name) => findOnPath(name, defaultSearch)));
  const path = process.env.WAKEGATE_CHROMIUM_PATH || found.find(Boolean);
  if (!path) throw new Error("These tests need chromium on PATH, or its path in WAKEGATE_CHROMIUM_PATH.");
  return path;
}

export async function launchOptions(...more: string[]) {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  return { executablePath: await findChromium(), args: [...args, ...more] };
}

/** Gives a way to open the console. A policy violation, an uncaught error or a request elsewhere fails the test. */
export function useConsole(urlOf) {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch(await launchOptions());
  });
  afterAll(() => browser?.close());

  return async ({ token = ADMIN_TOKEN, place = "", expectedFaults = [], hasClock = false, ...options } = {}) => {
    const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, ...options });
    const faults = [];
    await page.exposeFunction("noteFault", (fault) => faults.push(fault));
    await page.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) => noteFault(event.effectiveDirective)),
    );
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.url().startsWith(`${urlOf()}/`) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual(expectedFaults);
    });
    if (token && place) await page.addInitScript((token) => sessionStorage.setItem("wakegate-token", token), token);
    if (hasClock) await page.clock.install();
    await page.goto(`${urlOf()}/console${place || (token && `#token=${token}`)}`);
    return page;
  };
}

export const textsOf = (locator) => expect.poll(() => locator.allTextContents());
export const focusedText = (page) => expect.poll(() => page.locator(":focus").textContent());

/** Presses Tab until the focus is on `target`, and checks that it shows at each stop. */
export async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    expect(presses).toBeLessThan(30);
    await page.keyboard.press("Tab");
    expect(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle)).toBe("solid");
  }
}

const NARROW = { width: 400, height: 800 };

/** Checks that the page fits a narrow window. If WAKEGATE_SCREENSHOTS names a folder, both widths are saved there. */
export async function screenshot(page, name) {
  const folder = process.env.WAKEGATE_SCREENSHOTS;
  const save = (file) => folder && page.screenshot({ path: join(folder, `${file}.png`) });
  const size = page.viewportSize();
  await save(name);
  await page.setViewportSize(NARROW);
  await save(`${name}-narrow`);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(NARROW.width);
  await page.setViewportSize(size);
}

/** Whether a user sees the element's middle without scrolling. */
export const inSight = (locator) =>
  expect.poll(() =>
    locator.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }),
  );
