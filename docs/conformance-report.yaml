apiVersion: gateway.networking.k8s.io/v1
date: "2026-12-25T13:25:52Z"
gatewayAPIChannel: experimental
gatewayAPIVersion: v1.7.0
implementation:
  contact:
    - none
  organization: wakegate
  project: wakegate
  url: https://wakegate.invalid
  version: v0.1.0
kind: ConformanceReport
mode: default
profiles:
  - core:
      result: success
      statistics:
        Failed: 0
        Passed: 40
        Skipped: 0
    extended:
      result: success
      statistics:
        Failed: 0
        Passed: 64
        Skipped: 0
      supportedFeatures:
        - BackendTLSPolicy
        - BackendTLSPolicySANValidation
        - ClusterTrustBundle
        - GatewayAddressEmpty
        - GatewayAddressRoutability
        - GatewayAddressRoutabilityCluster
        - GatewayBackendClientCertificate
        - GatewayFrontendClientCertificateValidation
        - GatewayFrontendClientCertificateValidationInsecureFallback
        - GatewayHTTPListenerIsolation
        - GatewayHTTPSListenerDetectMisdirectedRequests
        - GatewayInfrastructure
        - GatewayListenerFilters
        - GatewayPort8080
        - GatewayRouteHostnameIntersectionPrecedence
        - GatewayStaticAddresses
        - HTTPRoute303RedirectStatusCode
        - HTTPRoute307RedirectStatusCode
        - HTTPRoute308RedirectStatusCode
        - HTTPRouteBackendProtocolH2C
        - HTTPRouteBackendProtocolWebSocket
        - HTTPRouteBackendRequestHeaderModification
        - HTTPRouteBackendTimeout
        - HTTPRouteBackendURLRewrite
        - HTTPRouteCORS
        - HTTPRouteDestinationPortMatching
        - HTTPRouteHostRewrite
        - HTTPRouteMethodMatching
        - HTTPRouteNamedRouteRule
        - HTTPRouteParentRefPort
        - HTTPRoutePathRedirect
        - HTTPRoutePathRewrite
        - HTTPRoutePortRedirect
        - HTTPRouteQueryParamMatching
        - HTTPRouteRequestMirror
        - HTTPRouteRequestMultipleMirrors
        - HTTPRouteRequestPercentageMirror
        - HTTPRouteRequestTimeout
        - HTTPRouteResponseHeaderModification
        - HTTPRouteRetryCodes
        - HTTPRouteRetryConnectionError
        - HTTPRouteSchemeRedirect
        - ListenerSet
    name: GATEWAY-HTTP
    summary: Core tests succeeded. Extended tests succeeded.
  - core:
      result: success
      statistics:
        Failed: 0
        Passed: 17
        Skipped: 0
    extended:
      result: success
      statistics:
        Failed: 0
        Passed: 13
        Skipped: 0
      supportedFeatures:
        - BackendTLSPolicy
        - BackendTLSPolicySANValidation
        - ClusterTrustBundle
        - GatewayAddressEmpty
        - GatewayAddressRoutability
        - GatewayAddressRoutabilityCluster
        - GatewayBackendClientCertificate
        - GatewayFrontendClientCertificateValidation
        - GatewayFrontendClientCertificateValidationInsecureFallback
        - GatewayHTTPListenerIsolation
        - GatewayHTTPSListenerDetectMisdirectedRequests
        - GatewayInfrastructure
        - GatewayListenerFilters
        - GatewayPort8080
        - GatewayRouteHostnameIntersectionPrecedence
        - GatewayStaticAddresses
        - ListenerSet
    name: GATEWAY-GRPC
    summary: Core tests succeeded. Extended tests succeeded.
  - core:
      result: success
      statistics:
        Failed: 0
        Passed: 21
        Skipped: 0
    extended:
      result: success
      statistics:
        Failed: 0
        Passed: 18
        Skipped: 0
      supportedFeatures:
        - BackendTLSPolicy
        - BackendTLSPolicySANValidation
        - ClusterTrustBundle
        - GatewayAddressEmpty
        - GatewayAddressRoutability
        - GatewayAddressRoutabilityCluster
        - GatewayBackendClientCertificate
        - GatewayFrontendClientCertificateValidation
        - GatewayFrontendClientCertificateValidationInsecureFallback
        - GatewayHTTPListenerIsolation
        - GatewayHTTPSListenerDetectMisdirectedRequests
        - GatewayInfrastructure
        - GatewayListenerFilters
        - GatewayPort8080
        - GatewayRouteHostnameIntersectionPrecedence
        - GatewayStaticAddresses
        - ListenerSet
        - TLSRouteModeMixed
        - TLSRouteModeTerminate
    name: GATEWAY-TLS
    summary: Core tests succeeded. Extended tests succeeded.
  - core:
      result: success
      statistics:
        Failed: 0
        Passed: 20
        Skipped: 0
    extended:
      result: success
      statistics:
        Failed: 0
        Passed: 11
        Skipped: 0
      supportedFeatures:
        - ClusterTrustBundle
        - GatewayAddressEmpty
        - GatewayAddressRoutability
        - GatewayAddressRoutabilityCluster
        - GatewayBackendClientCertificate
        - GatewayFrontendClientCertificateValidation
        - GatewayFrontendClientCertificateValidationInsecureFallback
        - GatewayHTTPListenerIsolation
        - GatewayHTTPSListenerDetectMisdirectedRequests
        - GatewayInfrastructure
        - GatewayListenerFilters
        - GatewayPort8080
        - GatewayRouteHostnameIntersectionPrecedence
        - GatewayStaticAddresses
        - ListenerSet
        - TCPRoute
    name: GATEWAY-TCP
    summary: Core tests succeeded. Extended tests succeeded.
  - core:
      result: success
      statistics:
        Failed: 0
        Passed: 21
        Skipped: 0
    extended:
      result: success
      statistics:
        Failed: 0
        Passed: 11
        Skipped: 0
      supportedFeatures:
        - ClusterTrustBundle
        - GatewayAddressEmpty
        - GatewayAddressRoutability
        - GatewayAddressRoutabilityCluster
        - GatewayBackendClientCertificate
        - GatewayFrontendClientCertificateValidation
        - GatewayFrontendClientCertificateValidationInsecureFallback
        - GatewayHTTPListenerIsolation
        - GatewayHTTPSListenerDetectMisdirectedRequests
        - GatewayInfrastructure
        - GatewayListenerFilters
        - GatewayPort8080
        - GatewayRouteHostnameIntersectionPrecedence
        - GatewayStaticAddresses
        - ListenerSet
        - UDPRoute
    name: GATEWAY-UDP
    summary: Core tests succeeded. Extended tests succeeded.
succeededProvisionalTests:
  - BackendTLSPolicyPreserveForeignStatus
  - GatewayPreserveForeignConditions
  - HTTPRouteBackendURLRewrite
  - HTTPRoutePreserveForeignStatus
  - HTTPRouteRetryWithBackendTimeout
  - HTTPRouteRetryWithRequestTimeout
