# Limits for the HTTPRoute in ../route.yaml.
apiVersion: wakegate.dev/v1alpha1
kind: RoutePolicy
metadata:
  name: demo
  namespace: default
spec:
  targetRefs:
    - kind: HTTPRoute
      name: demo
  rateLimit:
    limits:
      - requests: 10
        unit: Second
        per: Client
        burst: 20
  addresses:
    deny: [203.0.113.0/24]
  responseHeaders:
    set:
      - name: x-content-type-options
        value: nosniff
  maxRequestBodyBytes: 1048576
