# A maintenance page for every route of the Gateway in ../gateway.yaml. Delete the policy to end the maintenance.
apiVersion: v1
kind: ConfigMap
metadata:
  name: maintenance
  namespace: default
data:
  index.html: |
    <!doctype html>
    <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Back soon</title>
      <style>
        body { font: 1.1rem/1.5 system-ui, sans-serif; max-width: 32rem; margin: 20vh auto; padding: 0 1rem; }
      </style>
      <h1>Back soon</h1>
      <p>We are updating the shop. Please try again in ten minutes.</p>
    </html>
---
apiVersion: wakegate.dev/v1alpha1
kind: RoutePolicy
metadata:
  name: maintenance
  namespace: default
spec:
  targetRefs:
    - kind: Gateway
      name: demo
  # Certificates can still be renewed.
  exemptAcmeChallenges: true
  directResponse:
    status: 503
    bodyFrom:
      configMap:
        name: maintenance
        key: index.html
  responseHeaders:
    set:
      - name: retry-after
        value: "600"
      - name: cache-control
        value: no-store
