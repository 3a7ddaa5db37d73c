apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: wakegate
  listeners:
    - { name: www, port: 443, protocol: HTTPS, hostname: www.shop.test, tls: { certificateRefs: [{ name: www }] } }
    - name: rest
      port: 443
      protocol: HTTPS
      hostname: "*.shop.test"
      tls: { certificateRefs: [{ name: wildcard, namespace: certs }] }
    - name: ungranted
      port: 443
      protocol: HTTPS
      hostname: admin.test
      tls: { certificateRefs: [{ name: admin, namespace: certs }] }
---
apiVersion: v1
kind: Secret
metadata:
  name: www
  namespace: shop
  annotations: { test.wakegate.dev/key-pair-for: "www.shop.test" }
---
apiVersion: v1
kind: Secret
metadata:
  name: wildcard
  namespace: certs
  annotations: { test.wakegate.dev/key-pair-for: "*.shop.test" }
---
apiVersion: v1
kind: Secret
metadata:
  name: admin
  namespace: certs
  annotations: { test.wakegate.dev/key-pair-for: "admin.test" }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { clusterIP: 127.0.1.1, ports: [{ port: 80 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: { name: wildcard, namespace: certs }
spec:
  from: [{ group: gateway.networking.k8s.io, kind: Gateway, namespace: shop }]
  to: [{ group: "", kind: Secret, name: wildcard }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - backendRefs: [{ name: web, port: 80 }]
