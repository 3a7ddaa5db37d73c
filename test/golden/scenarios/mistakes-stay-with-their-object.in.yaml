apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: wakegate
  listeners:
    - { name: http, port: 80, protocol: HTTP }
    - { name: mail, port: 25, protocol: example.com/smtp }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { clusterIP: 127.0.1.1, ports: [{ port: 80 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: partly-broken }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { type: RegularExpression, value: "/[a-" } }]
      backendRefs: [{ name: web, port: 80 }]
    - matches: [{ path: { value: /staff } }]
      filters: [{ type: ExtensionRef, extensionRef: { group: example.com, kind: Login, name: staff } }]
      backendRefs: [{ name: web, port: 80 }]
    - backendRefs: [{ name: web, port: 80 }, { name: gone, port: 80 }]
      retry: { attempts: 2 }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: wrong-listener }
spec:
  parentRefs: [{ name: edge, sectionName: https }]
