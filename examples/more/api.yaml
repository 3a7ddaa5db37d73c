# An API on the Gateway in ../gateway.yaml, served by the Service `shop` in ../backends.yaml.
# Every request needs a token. Reading needs a scope, writing a group, and each user has a rate limit.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: api
  namespace: default
spec:
  parentRefs:
    - name: demo
  hostnames: [api.example.com]
  rules:
    - backendRefs:
        - name: shop
          port: 80
---
apiVersion: wakegate.dev/v1alpha1
kind: RoutePolicy
metadata:
  name: api
  namespace: default
spec:
  targetRefs:
    - kind: HTTPRoute
      name: api
  jwt:
    providers:
      - name: corp
        issuer: https://login.example.com
        audiences: [shop]
        # If the class allows hosts, `url: https://login.example.com/jwks` follows the issuer's keys as they change.
        keys:
          configMapRef:
            name: api-token-keys
        claimsToHeaders:
          - claim: sub
            header: x-user
  authorization:
    rules:
      - name: readers
        action: Allow
        methods: [GET, HEAD]
        scopes: [orders:read]
      - name: staff
        action: Allow
        claims:
          - name: groups
            values: [staff]
  rateLimit:
    limits:
      # Counted before the token is verified, so it also holds back those who have none.
      - requests: 50
        unit: Second
        per: Client
      - requests: 100
        unit: Minute
        per: Claim
        claim: sub
  maxRequestBodyBytes: 1048576
---
# Put your issuer's public keys here. The private half of this one was thrown away, so it lets nobody in.
apiVersion: v1
kind: ConfigMap
metadata:
  name: api-token-keys
  namespace: default
data:
  jwks: |
    {
      "keys": [
        {
          "kty": "EC",
          "x": "eaFjcZ5XxlURzt7XykmuyBCvWgGIoNx1SbSd0M70LCA",
          "y": "gl9wEc63gWc_NpNb76aewgOxji8d6oMHP5S35QfFYho",
          "crv": "P-256"
        }
      ]
    }
