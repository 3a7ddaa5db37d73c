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
metadata: { name: six }
spec: { clusterIP: "::1", ports: [{ port: 80 }] }
---
apiVersion: v1
kind: Service
metadata: { name: pods, labels: { wakegate.dev/routing: endpoints } }
spec:
  clusterIP: 127.0.1.1
  ports: [{ name: grpc, port: 80, appProtocol: kubernetes.io/h2c }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: pods-1, labels: { kubernetes.io/service-name: pods } }
addressType: IPv4
ports: [{ name: grpc, port: 9000 }]
endpoints: [{ addresses: [127.0.2.2] }, { addresses: [127.0.2.3], conditions: { ready: false } }]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: { name: pods-2, labels: { kubernetes.io/service-name: pods } }
addressType: IPv4
ports: [{ name: grpc, port: 9000 }]
endpoints: [{ addresses: [127.0.2.1] }, { addresses: [127.0.2.2] }]
---
apiVersion: v1
kind: Service
metadata: { name: not-created-yet }
spec: { ports: [{ port: 80 }] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: backends }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - backendRefs: [{ name: pods, port: 80 }, { name: six, port: 80 }, { name: not-created-yet, port: 80 }]
