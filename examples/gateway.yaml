apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: demo
  namespace: default
spec:
  gatewayClassName: wakegate
  listeners:
    - name: http
      protocol: HTTP
      port: 80
