apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: wakegate
  listeners:
    - { name: http, port: 80, protocol: HTTP }
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: { name: wakegate }
spec: { controllerName: wakegate.dev/controller }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { clusterIP: 127.0.1.1, ports: [{ port: 80 }] }
---
apiVersion: v1
kind: Service
metadata: { name: api }
spec: { clusterIP: 127.0.1.2, ports: [{ port: 80 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: storefront }
spec:
  parentRefs: [{ name: edge }]
  hostnames: [www.shop.test]
  rules:
    - matches: [{ path: { value: /cart } }]
      backendRefs: [{ name: web, port: 80 }]
    - matches:
        - { path: { value: /cart }, method: POST }
        - { path: { value: /cart }, headers: [{ name: x-client, value: app }] }
        - { path: { value: /cart }, queryParams: [{ name: format, type: RegularExpression, value: json|xml }] }
        - { path: { type: RegularExpression, value: '/items/\d+' } }
        - { path: { type: Exact, value: /health } }
      backendRefs: [{ name: api, port: 80 }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: fallback }
spec:
  parentRefs: [{ name: edge }]
  hostnames: ["*.shop.test"]
  rules:
    - backendRefs: [{ name: web, port: 80 }]
