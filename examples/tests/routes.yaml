# What ../route.yaml should do. This file is not for kubectl. In a checkout:
#   npx wakegate test -f examples/*.yaml examples/tests/
#   npx wakegate test -f examples/*.yaml examples/tests/ --live
apiVersion: wakegate.dev/v1alpha1
kind: RouteTest
metadata:
  name: demo
spec:
  tests:
    - name: the shop gets its paths without the prefix
      request:
        url: http://demo.example/shop/cart?item=7
      expect:
        backend: shop
        path: /cart?item=7
        responseHeaders:
          x-greeting: { absent: true }
    - name: a prefix matches whole segments only
      request:
        url: http://demo.example/shopping
      expect:
        backend: hello
    - name: every other page is greeted
      request:
        url: http://demo.example/
        headers:
          accept-language: en
      expect:
        backend: hello:80
        status: 200
        requestHeaders:
          accept-language: en
        responseHeaders:
          x-greeting: Hello from Wakegate
