apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: wakegate
  listeners:
    - { name: http, port: 80, protocol: HTTP }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { clusterIP: 127.0.1.1, ports: [{ port: 80 }] }
---
apiVersion: v1
kind: Service
metadata: { name: canary }
spec: { clusterIP: 127.0.1.2, ports: [{ port: 80 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: filters }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /v1 } }]
      filters:
        - {
            type: URLRewrite,
            urlRewrite: { hostname: api.test, path: { type: ReplacePrefixMatch, replacePrefixMatch: / } },
          }
        - {
            type: RequestHeaderModifier,
            requestHeaderModifier: { set: [{ name: x-share, value: 10% }], remove: [cookie] },
          }
      backendRefs: [{ name: web, port: 80, weight: 9 }, { name: canary, port: 80 }]
      timeouts: { request: 1m30s, backendRequest: 2s500ms }
    - matches: [{ path: { value: /report } }]
      filters:
        - { type: ResponseHeaderModifier, responseHeaderModifier: { add: [{ name: vary, value: accept }] } }
      backendRefs: [{ name: web, port: 80 }]
      timeouts: { request: 99999h99999h99999h99999h }
    - filters:
        - { type: RequestRedirect, requestRedirect: { scheme: https, statusCode: 308 } }
