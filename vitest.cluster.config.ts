import { defineConfig } from "vitest/config";

// These tests share the one cluster that KUBECONFIG names, so their files take turns.
export default defineConfig({
  test: {
    include: ["test/cluster/**/*.test.ts"],
    fileParallelism: false,
    testTimeout: 180_000,
    hookTimeout: 300_000,
    env: { AWS_EC2_METADATA_DISABLED: "true" },
  },
});
