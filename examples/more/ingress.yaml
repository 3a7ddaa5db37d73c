# An Ingress as written for ingress-nginx, with only its class changed. Its Services are in ../backends.yaml.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  namespace: default
  annotations:
    # /shop/cart reaches the shop as /cart.
    nginx.ingress.kubernetes.io/rewrite-target: /$2
    nginx.ingress.kubernetes.io/proxy-body-size: 8m
    nginx.ingress.kubernetes.io/limit-rps: "20"
spec:
  ingressClassName: wakegate
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /shop(/|$)(.*)
            pathType: ImplementationSpecific
            backend:
              service:
                name: shop
                port:
                  number: 80
---
# Every request that no rule of the class matches.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: fallback
  namespace: default
spec:
  ingressClassName: wakegate
  defaultBackend:
    service:
      name: hello
      port:
        number: 80
