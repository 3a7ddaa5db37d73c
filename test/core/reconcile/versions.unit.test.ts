import { expect, test } from "vitest";
import { envoyVersionsOf } from "../../../core/reconcile/pass/versions.ts";
import { trim } from "../../../core/snapshot/trim.ts";

const pod = (image, phase = "Running") =>
  trim({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "proxy" },
    spec: {
      containers: [
        { name: "sidecar", image: "mesh:9" },
        { name: "envoy", image },
      ],
    },
    status: { phase },
  });

test.each([
  ["registry.example.com:5000/envoy:v1.40.0", "v1.40.0"],
  ["registry.example.com:5000/envoy", "latest"],
  [`envoy:v1.40.0@sha256:${"a".repeat(64)}`, "v1.40.0"],
  [`envoy@sha256:${"a".repeat(64)}`, "sha256:aaaaaaaaaaaa"],
])("%s is version %s", (image, version) => {
  expect(envoyVersionsOf([pod(image), pod(image), pod("envoy:not-yet", "Pending")])).toEqual([version]);
});

test("the record stays small, however many images a cluster runs", () => {
  const versions = envoyVersionsOf(Array.from({ length: 500 }, (_, n) => pod(`envoy:${n}${"x".repeat(100)}`)));
  expect(versions.at(-1)).toBe("496 more");
  expect(JSON.stringify(versions).length).toBeLessThan(160);
});
