# A suite's name says what becomes of its tests: offline, and then live.
apiVersion: wakegate.dev/v1alpha1
kind: RouteTest
metadata: { name: passed passed, namespace: shop }
spec:
  tests:
    - request: { url: "http://shop.example/cart?a=1" }
      expect:
        status: 301
        redirect: https://shop.example/cart?a=1
        responseHeaders: { Cache-Control: no-store, x-other: { absent: true } }
    - request: { url: https://shop.example/cart }
      expect: { backends: { cart: 75, "shop/canary:80": 25, api: 0 }, path: /cart }
    - request:
        url: https://shop.example/api/../api/orders
        method: post
        headers: { x-tier: lead, x-trail: app, x-debug: "1", x-kept: "yes" }
      backendHeaders: { x-powered-by: php, server: apache }
      expect:
        backend: api:9090
        host: api.internal
        path: /v2/orders
        requestHeaders: { x-tier: gold, x-trail: "app,edge", x-debug: { absent: true }, x-kept: "yes" }
        responseHeaders: { x-powered-by: { absent: true }, server: apache }
    - request: { url: https://shop.example/api }
      expect: { status: 404 }
    - request: { url: https://shop.example/admin, clientAddress: 192.0.2.7, method: HEAD }
      expect: { backend: cart }
    - request: { url: https://shop.example/admin, clientAddress: "2001:db8::7" }
      expect: { backend: cart }
    - request: { url: https://shop.example/admin, clientAddress: 198.51.100.7 }
      expect: { status: 403 }
    - request: { url: https://shop.example/account }
      assume: [ChecksPass]
      expect: { backend: cart }
    - request: { url: "https://shop.example/pay/é?$top=1" }
      expect: { backend: payments, path: "/pay/%C3%A9?$top=1" }
    - request: { url: "https://vault.example:8443/" }
      expect: { backend: cart }
    - request: { url: http://blog.example/drafts/1 }
      expect: { status: 308, redirect: https://blog.example/drafts/1 }
    - request: { url: https://blog.example/posts/1 }
      expect: { backends: { blog/posts: 4, blog/next: 1 } }
    - request: { url: "https://blog.example/posts/1?b", headers: { x-next: always } }
      expect:
        backend: blog/next
        path: /1?b
        requestHeaders: { x-asked: /posts/1?b }
        responseHeaders: { x-served-for: blog.example }
---
apiVersion: wakegate.dev/v1alpha1
kind: RouteTest
metadata: { name: failed failed, namespace: shop }
spec:
  tests:
    - name: a Service's name has a <typo> & "more"
      request: { url: https://shop.example/typo }
      expect: { backend: cart }
    - { request: { url: https://shop.example/cart }, expect: { backend: cart } }
    - { request: { url: https://shop.example/cart }, expect: { backends: { cart: 74, canary: 26 } } }
    - { request: { url: https://shop.example/cart }, expect: { backends: { cart: 1, canary: 3 } } }
    - { request: { url: https://shop.example/pay }, expect: { backend: "payments:80" } }
    - { request: { url: https://shop.example/pay }, expect: { backend: blog/payments } }
    - { request: { url: https://shop.example/pay }, expect: { status: 404 } }
    - { request: { url: https://shop.example/pay }, expect: { path: /Pay } }
    - { request: { url: https://shop.example/pay }, expect: { host: pay.example } }
    - { request: { url: https://shop.example/pay }, expect: { redirect: https://shop.example/pay } }
    - { request: { url: https://shop.example/pay }, expect: { requestHeaders: { x-tier: gold } } }
    - request: { url: https://shop.example/pay }
      backendHeaders: { x-powered-by: php }
      expect: { responseHeaders: { x-powered-by: { absent: true } } }
    - { request: { url: http://shop.example/ }, expect: { redirect: https://shop.example/x } }
    - { request: { url: http://shop.example/ }, expect: { requestHeaders: { x-debug: { absent: true } } } }
    - { request: { url: "http://shop.example:81/" }, expect: { responseHeaders: { x-debug: { absent: true } } } }
    - {
        request: { url: "http://shop.example:443/" },
        gateway: shop/edge,
        expect: { responseHeaders: { x-debug: { absent: true } } },
      }
---
apiVersion: wakegate.dev/v1alpha1
kind: RouteTest
metadata: { name: undecided passed, namespace: shop }
spec:
  tests:
    - { request: { url: https://shop.example/account }, expect: { backend: cart } }
    - { request: { url: https://shop.example/admin }, expect: { status: 403 } }
    - { request: { url: https://shop.example/pay }, expect: { requestHeaders: { x-forwarded-proto: https } } }
    - { request: { url: "https://vault.example:8443/a" }, expect: { path: /a } }
---
apiVersion: wakegate.dev/v1alpha1
kind: RouteTest
metadata: { name: undecided failed, namespace: shop }
spec:
  tests:
    - { request: { url: https://shop.example/admin }, expect: { backend: cart } }
    - { request: { url: https://shop.example/pay }, expect: { requestHeaders: { x-request-id: { absent: true } } } }
    - { request: { url: https://shop.example/pay }, expect: { responseHeaders: { date: { absent: true } } } }
---
apiVersion: wakegate.dev/v1alpha1
kind: RouteTest
metadata: { name: skipped passed, namespace: shop }
spec:
  tests:
    - request: { url: https://blog.example/posts/1, clientAddress: 192.0.2.7, headers: { x-next: never } }
      liveOnly: true
      expect: { requestHeaders: { x-real-ip: 192.0.2.7 } }
