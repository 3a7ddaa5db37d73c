# Publishes a Service on the Gateway in ../gateway.yaml. `kubectl get exposures` tells where.
apiVersion: wakegate.dev/v1alpha1
kind: Exposure
metadata:
  name: hello
  namespace: default
spec:
  serviceRef:
    name: hello
    port: 80
  mode: ingress
  gatewayRef:
    name: demo
  protocol: http
  # Leave it out on a listener with a wildcard hostname, to get a host under that domain.
  host: exposed.example.com
---
# Lets Exposures in namespace default of the registered cluster west forward to it.
apiVersion: wakegate.dev/v1alpha1
kind: ExposureLink
metadata:
  name: hello-to-west
  namespace: default
spec:
  exposure: hello
  consumers:
    - cluster: west
      namespace: default
