# Users must sign in to see /account, on the Gateway in ../gateway.yaml. `npm start` applies this file, with its own port
# in place of 8080. Open http://127.0.0.1:8080/account, and later /account/oauth2/sign-out.
# On a cluster, put your provider's URLs, client and secret here, and leave out the last two objects.
apiVersion: wakegate.dev/v1alpha1
kind: RoutePolicy
metadata:
  name: account
  namespace: default
spec:
  targetRefs:
    - kind: HTTPRoute
      name: account
  oidc:
    issuer: http://127.0.0.1:8080/login
    # Browsers go to these.
    authorizationEndpoint: http://127.0.0.1:8080/login/authorize
    endSessionEndpoint: http://127.0.0.1:8080/login/sign-out
    signedOutUrl: http://127.0.0.1:8080/
    # The proxy asks these.
    tokenEndpoint: http://login.default.svc/login/token
    keys:
      url: http://login.default.svc/login/keys
    clientId: account
    clientSecret:
      name: account-client
    scopes: [email]
    claimsToHeaders:
      - claim: sub
        header: x-user
      - claim: email
        header: x-email
---
apiVersion: v1
kind: Secret
metadata:
  name: account-client
  namespace: default
stringData:
  client-secret: only-for-the-demo
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: account
  namespace: default
spec:
  parentRefs:
    - name: demo
  rules:
    - matches:
        - path:
            type: PathPrefix
            value: /account
      backendRefs:
        - name: hello
          port: 80
---
# The provider. For a Service with this annotation, `npm start` runs one that lets anybody in.
apiVersion: v1
kind: Service
metadata:
  name: login
  namespace: default
  annotations:
    wakegate.dev/local-issuer: http://127.0.0.1:8080/login
spec:
  selector:
    app: login
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: login
  namespace: default
spec:
  parentRefs:
    - name: demo
  rules:
    - matches:
        - path:
            type: PathPrefix
            value: /login
      backendRefs:
        - name: login
          port: 80
