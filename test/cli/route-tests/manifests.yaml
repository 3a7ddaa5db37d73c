# As a team keeps them: no Namespace, no certificate, and settings that are tied to their cluster.
apiVersion: wakegate.dev/v1alpha1
kind: ProxyProfile
metadata: { name: wakegate, namespace: wakegate-system }
spec:
  replicas: 3
  allowExternalName: true
---
apiVersion: wakegate.dev/v1alpha1
kind: ProxyProfile
metadata: { name: edge, namespace: shop }
spec:
  service: { type: NodePort }
  clientAddress: { proxyProtocol: true, proxyProtocolSources: [10.0.0.0/8] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: edge, namespace: shop, resourceVersion: "7", uid: 0c1d7f5e-58f1-4c53-9d0a-3b1b7c0f6a11 }
spec:
  gatewayClassName: wakegate
  addresses: [{ type: IPAddress, value: 203.0.113.9 }]
  infrastructure:
    parametersRef: { group: wakegate.dev, kind: ProxyProfile, name: edge }
  listeners:
    - { name: http, protocol: HTTP, port: 80, hostname: shop.example }
    - {
        name: https,
        protocol: HTTPS,
        port: 443,
        hostname: shop.example,
        tls: { certificateRefs: [{ name: shop-tls }] },
      }
    - { name: vault, protocol: TLS, port: 8443, hostname: vault.example, tls: { mode: Passthrough } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: to-https, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: http }]
  rules:
    - filters:
        - { type: RequestRedirect, requestRedirect: { scheme: https, statusCode: 301 } }
        - { type: ResponseHeaderModifier, responseHeaderModifier: { set: [{ name: cache-control, value: no-store }] } }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: shop, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: https }]
  rules:
    - matches: [{ path: { value: /cart } }]
      backendRefs:
        - { name: cart, port: 80, weight: 3 }
        - { name: canary, port: 80, weight: 1 }
    - matches: [{ path: { value: /api }, method: POST }]
      filters:
        - type: URLRewrite
          urlRewrite: { hostname: api.internal, path: { type: ReplacePrefixMatch, replacePrefixMatch: /v2 } }
        - type: RequestHeaderModifier
          requestHeaderModifier:
            set: [{ name: X-Tier, value: gold }]
            add: [{ name: x-trail, value: edge }]
            remove: [x-debug]
        - { type: ResponseHeaderModifier, responseHeaderModifier: { remove: [x-powered-by] } }
        - { type: RequestMirror, requestMirror: { backendRef: { name: canary, port: 80 } } }
      backendRefs: [{ name: api, port: 9090 }]
    - name: admin
      matches: [{ path: { value: /admin } }]
      backendRefs: [{ name: cart, port: 80 }]
    - matches: [{ path: { value: /account } }]
      filters:
        - { type: ExternalAuth, externalAuth: { protocol: HTTP, backendRef: { name: canary, port: 80 }, http: {} } }
      backendRefs: [{ name: cart, port: 80 }]
    - matches: [{ path: { value: /pay } }]
      backendRefs: [{ name: payments, port: 443 }]
    - matches: [{ path: { value: /typo } }]
      backendRefs: [{ name: crat, port: 80 }]
    - matches: [{ path: { value: /untested } }]
      backendRefs: [{ name: cart, port: 80 }]
---
apiVersion: wakegate.dev/v1alpha1
kind: RoutePolicy
metadata: { name: admin, namespace: shop }
spec:
  targetRefs: [{ kind: HTTPRoute, name: shop, sectionName: admin }]
  addresses: { allow: [192.0.2.0/24, "2001:db8::/32"] }
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: { name: payments, namespace: shop }
spec:
  targetRefs: [{ group: "", kind: Service, name: payments }]
  validation: { hostname: pay.example, wellKnownCACertificates: System }
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: { name: vault, namespace: shop }
spec:
  parentRefs: [{ name: edge, sectionName: vault }]
  hostnames: [vault.example]
  rules: [{ backendRefs: [{ name: cart, port: 80 }] }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: blog
  namespace: blog
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: /$1
    nginx.ingress.kubernetes.io/limit-rps: "1"
    nginx.ingress.kubernetes.io/proxy-body-size: 8m
    nginx.ingress.kubernetes.io/configuration-snippet: |
      more_set_headers "X-Served-For: $host";
      proxy_set_header X-Asked $request_uri;
spec:
  ingressClassName: wakegate
  tls: [{ hosts: [blog.example], secretName: blog-tls }]
  rules:
    - host: blog.example
      http:
        paths:
          - {
              path: /posts/(.*),
              pathType: ImplementationSpecific,
              backend: { service: { name: posts, port: { name: http } } },
            }
          - {
              path: /drafts/(.*),
              pathType: ImplementationSpecific,
              backend: { service: { name: posts, port: { name: http } } },
            }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: blog-next
  namespace: blog
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "20"
    nginx.ingress.kubernetes.io/canary-by-header: x-next
spec:
  ingressClassName: wakegate
  rules:
    - host: blog.example
      http:
        paths:
          - {
              path: /posts/(.*),
              pathType: ImplementationSpecific,
              backend: { service: { name: next, port: { number: 80 } } },
            }
---
apiVersion: v1
kind: Service
metadata: { name: payments, namespace: shop }
spec: { type: ExternalName, externalName: pay.example, ports: [{ port: 443 }] }
---
apiVersion: v1
kind: Service
metadata: { name: cart, namespace: shop, annotations: { wakegate.dev/local-issuer: "http://cart.example/" } }
spec: { selector: { app: cart }, ports: [{ name: http, port: 80, targetPort: web }], clusterIP: 172.20.0.9 }
---
apiVersion: v1
kind: Service
metadata: { name: canary, namespace: shop }
spec: { selector: { app: canary }, ports: [{ name: http, port: 80, targetPort: web }], type: LoadBalancer }
---
apiVersion: v1
kind: Service
metadata: { name: api, namespace: shop }
spec: { selector: { app: api }, ports: [{ port: 9090, appProtocol: kubernetes.io/h2c }], clusterIP: None }
---
apiVersion: v1
kind: Service
metadata: { name: posts, namespace: blog }
spec: { selector: { app: posts }, ports: [{ name: http, port: 80, targetPort: web }] }
---
apiVersion: v1
kind: Service
metadata: { name: next, namespace: blog }
spec: { selector: { app: next }, ports: [{ name: http, port: 80, targetPort: web }] }
