import { defineConfig } from "vitest/config";
import base from "./vitest.config.ts";

// These tests need Chromium: on PATH, or at WAKEGATE_CHROMIUM_PATH.
export default defineConfig({
  test: {
    ...base.test,
    include: ["test/console/**/*.test.ts"],
    exclude: [],
    fileParallelism: false,
    expect: { poll: { timeout: 30_000 } },
  },
});
