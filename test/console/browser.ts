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

  return async ({ token = ADMIN_TOKEN, place = "", expectedFaults = [], ...options } = {}) => {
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

/** Only if WAKEGATE_SCREENSHOTS names a folder. */
export async function screenshot(page, name) {
  const folder = process.env.WAKEGATE_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`) });
}
