# A host for the shop on the Gateway in ../gateway.yaml, and a redirect from its old name.
apiVersion: wakegate.dev/v1alpha1
kind: StaticRoute
metadata:
  name: store
  namespace: default
spec:
  fleet:
    name: demo
  hosts: [store.example.com]
  upstream:
    service:
      name: shop
      port: 80
  timeouts:
    request: 30s
---
apiVersion: wakegate.dev/v1alpha1
kind: StaticRoute
metadata:
  name: old-store
  namespace: default
spec:
  fleet:
    name: demo
  hosts: [old-store.example.com]
  redirect:
    hostname: store.example.com
    statusCode: 301
