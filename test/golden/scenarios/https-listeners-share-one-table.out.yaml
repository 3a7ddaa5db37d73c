objects:
  - Secret/shop/edge-wakegate
  - ServiceAccount/shop/wakegate-proxy-e285bbf308bf6b35
  - Role/shop/wakegate-proxy-e285bbf308bf6b35
  - RoleBinding/shop/wakegate-proxy-e285bbf308bf6b35
  - Deployment/shop/edge-wakegate
  - Service/shop/edge-wakegate
dependencies:
  - Controller/99ce0e241718f8c6
  - Gateway/shop/edge
  - GatewayClass/wakegate
  - IngressClass/wakegate
  - Namespace/shop
  - Namespace/wakegate-system
  - ReferenceGrant/certs
  - Service/shop/web
diagnostics:
  - severity: error
    object:
      kind: Gateway
      namespace: shop
      name: edge
    reason: RefNotPermitted
    message: "Listener ungranted: No ReferenceGrant in namespace certs lets Gateways in shop use Secret admin."
statuses:
  - object:
      kind: Gateway
      namespace: shop
      name: edge
    status:
      addresses: []
      conditions:
        - type: Accepted
          status: "True"
          reason: ListenersNotValid
          message: "Listeners that are not served: ungranted."
          observedGeneration: 1
          lastTransitionTime: 2026-03-01T12:00:00Z
        - type: Programmed
          status: "True"
          reason: Programmed
          message: The proxy is running.
          observedGeneration: 1
          lastTransitionTime: 2026-03-01T12:00:00Z
        - type: ResolvedRefs
          status: "False"
          reason: ListenersNotResolved
          message: "Listeners with unresolved references: ungranted."
          observedGeneration: 1
          lastTransitionTime: 2026-03-01T12:00:00Z
      listeners:
        - name: www
          supportedKinds:
            - group: gateway.networking.k8s.io
              kind: HTTPRoute
            - group: gateway.networking.k8s.io
              kind: GRPCRoute
          attachedRoutes: 1
          conditions:
            - type: Accepted
              status: "True"
              reason: Accepted
              message: The listener is accepted.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: Programmed
              status: "True"
              reason: Programmed
              message: The listener is configured.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: ResolvedRefs
              status: "True"
              reason: ResolvedRefs
              message: All references are resolved.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: OverlappingTLSConfig
              status: "True"
              reason: OverlappingHostnames
              message: The hostname overlaps another listener's on this port. A request on the other's connection gets status 421.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
        - name: rest
          supportedKinds:
            - group: gateway.networking.k8s.io
              kind: HTTPRoute
            - group: gateway.networking.k8s.io
              kind: GRPCRoute
          attachedRoutes: 1
          conditions:
            - type: Accepted
              status: "True"
              reason: Accepted
              message: The listener is accepted.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: Programmed
              status: "True"
              reason: Programmed
              message: The listener is configured.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: ResolvedRefs
              status: "True"
              reason: ResolvedRefs
              message: All references are resolved.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: OverlappingTLSConfig
              status: "True"
              reason: OverlappingHostnames
              message: The hostname overlaps another listener's on this port. A request on the other's connection gets status 421.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
        - name: ungranted
          supportedKinds:
            - group: gateway.networking.k8s.io
              kind: HTTPRoute
            - group: gateway.networking.k8s.io
              kind: GRPCRoute
          attachedRoutes: 1
          conditions:
            - type: Accepted
              status: "True"
              reason: Accepted
              message: The listener is accepted.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: Programmed
              status: "False"
              reason: Invalid
              message: No ReferenceGrant in namespace certs lets Gateways in shop use Secret admin.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: ResolvedRefs
              status: "False"
              reason: RefNotPermitted
              message: No ReferenceGrant in namespace certs lets Gateways in shop use Secret admin.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
      attachedListenerSets: 0
  - object:
      kind: HTTPRoute
      namespace: shop
      name: web
    status:
      parents:
        - parentRef:
            group: gateway.networking.k8s.io
            kind: Gateway
            name: edge
          controllerName: wakegate.dev/controller
          conditions:
            - type: Accepted
              status: "True"
              reason: Accepted
              message: The route is accepted.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
            - type: ResolvedRefs
              status: "True"
              reason: ResolvedRefs
              message: All references are resolved.
              observedGeneration: 1
              lastTransitionTime: 2026-03-01T12:00:00Z
envoy:
  shop/edge:
    listeners:
      - name: port-443
        address:
          socket_address:
            address: 0.0.0.0
            port_value: 10443
        per_connection_buffer_limit_bytes: 32768
        tcp_keepalive:
          keepalive_time: 120
          keepalive_interval: 30
          keepalive_probes: 4
        listener_filters:
          - name: envoy.filters.listener.tls_inspector
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector
        per_connection_buffer_high_watermark_timeout: 300s
        filter_chains:
          - name: www.shop.test
            filter_chain_match:
              server_names:
                - www.shop.test
            filters:
              - name: connection-limit
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit
                  stat_prefix: port-443
                  max_connections: 40000
              - name: envoy.filters.network.http_connection_manager
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                  stat_prefix: port-443
                  rds:
                    route_config_name: port-443
                    config_source:
                      resource_api_version: V3
                      path_config_source:
                        path: xds/routes-port-443-027aeb.json
                  early_header_mutation_extensions:
                    - name: envoy.http.early_header_mutation.header_mutation
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
                        mutations:
                          - append:
                              header:
                                key: x-wakegate-listener
                                value: www.shop.test
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - append:
                              header:
                                key: x-wakegate-chunked
                                value: "%REQ(transfer-encoding)%"
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - append:
                              header:
                                key: x-wakegate-request-id
                                value: "%REQ(x-request-id)%"
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - append:
                              header:
                                key: x-wakegate-upgrade
                                value: "%REQ(upgrade)%"
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - append:
                              header:
                                key: upgrade
                                value: websocket
                              append_action: OVERWRITE_IF_EXISTS
                  use_remote_address: true
                  normalize_path: true
                  path_with_escaped_slashes_action: KEEP_UNCHANGED
                  strip_trailing_host_dot: true
                  server_header_transformation: PASS_THROUGH
                  stream_idle_timeout: 0s
                  upgrade_configs:
                    - upgrade_type: websocket
                  http2_protocol_options:
                    max_concurrent_streams: 100
                    initial_stream_window_size: 65536
                    initial_connection_window_size: 1048576
                  http_filters:
                    - name: arrival
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                    - name: merge-slashes
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        default_source_code:
                          inline_string: |-
                            function envoy_on_request(request)
                              local store, headers = request:streamInfo():dynamicMetadata(), request:headers()
                              local path, query = headers:get(":path"):match("^([^?]*)(.*)")
                              local plain = path:lower():gsub("%%25(%x%x)", "%%%1"):gsub("%%0[9ad]", ""):gsub("%%2e", ".")
                              plain = plain:gsub("%%2f", "/"):gsub("%%5c", "/"):gsub("%%3[bf]", ";"):gsub("%%23", ";")
                              if (plain .. "/"):find("/%.%.[/;]") then return end
                              store:set("wakegate.path", "sent", (path:gsub("^/+", "/")))
                              headers:replace(":path", path:gsub("//+", "/") .. query)
                              request:clearRouteCache()
                            end
                        shared_vm_id: merge-slashes
                        filter_context: {}
                        clear_route_cache: false
                      disabled: true
                    - name: listener-guards
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfig
                      disabled: true
                    - name: borrow-host
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        default_source_code:
                          inline_string: |-
                            function envoy_on_request(request)
                              local store = request:streamInfo():dynamicMetadata()
                              if not store:get("wakegate.path") then return end
                              store:set("wakegate.path", "host", request:headers():get(":authority"))
                              request:headers():replace(":authority", "_readings")
                              request:clearRouteCache()
                            end
                        shared_vm_id: borrow-host
                        filter_context: {}
                        clear_route_cache: false
                      disabled: true
                    - name: readings
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: note-arrival
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                      disabled: true
                    - name: forwarding-headers
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                      disabled: true
                    - name: cors
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                      disabled: true
                    - name: choices
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.set_filter_state.v3.Config
                      disabled: true
                    - name: answer
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: access
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: sign-in
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: session
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: token
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: password
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: permission
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: body
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: guard-1
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: guard-2
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: barred-paths
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: captures
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: session-persistence
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.stateful_session.v3.StatefulSession
                      disabled: true
                    - name: throttle
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
                        extension_config:
                          name: throttle
                          typed_config:
                            "@type": type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
                            response_rate_limit:
                              header_limit: {}
                              percentage:
                                numerator: 100
                      disabled: true
                    - name: drop-host-port
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                        source_codes:
                          drop-host-port:
                            inline_string: function envoy_on_request(r) r:headers():replace(":authority", (r:headers():get(":authority"):gsub(":%d*$", ""))) end
                      disabled: true
                    - name: edit-headers
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                      disabled: true
                    - name: target
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        default_source_code:
                          inline_string: |-
                            local function values_of(headers, name)
                              local values = {}
                              for index = 1, headers:getNumValues(name) do values[index] = headers:getAtIndex(name, index - 1) end
                              return values
                            end
                            local function header_of(headers, name)
                              return table.concat(values_of(headers, (name:gsub("_", "-"))), name == "cookie" and "; " or ", ")
                            end
                            local function is_secure(from) return (from.headers:get("x-forwarded-proto") or ""):lower():find("^https") end
                            local function query_of(from) return from.headers:get(":path"):match("%?(.*)") or "" end
                            local function request_uri(from)
                              local path, state = from.headers:get(":path"), from.info:dynamicMetadata():get("wakegate.path")
                              return state and state.sent and state.sent .. path:match("^[^?]*(.*)") or path
                            end
                            local function of_tls(method, needs_client)
                              return function(from)
                                local tls = from.info:downstreamSslConnection()
                                return tls and (not needs_client or tls:peerCertificateValidated()) and tls[method](tls)
                              end
                            end
                            local FIXED = {
                              scheme = function(from) return is_secure(from) and "https" or "http" end,
                              https = function(from) return is_secure(from) and "on" end,
                              server_port = function(from) return is_secure(from) and "443" or "80" end,
                              server_protocol = function(from) return (from.info:protocol():gsub("^HTTP/(%d)$", "HTTP/%1.0")) end,
                              host = function(from) return (from.headers:get(":authority"):lower():gsub(":%d*$", "")) end,
                              http_host = function(from) return from.headers:get(":authority") end,
                              request_method = function(from) return from.headers:get(":method") end,
                              request_uri = request_uri,
                              escaped_request_uri = function(from)
                                return (request_uri(from):gsub("[^%w._~-]", function(c) return ("%%%02X"):format(c:byte()) end))
                              end,
                              uri = function(from) return (from.headers:get(":path"):match("^[^?]*"):gsub("//+", "/")) end,
                              args = query_of,
                              is_args = function(from) return query_of(from) ~= "" and "?" end,
                              remote_addr = function(from) return (from.info:downstreamRemoteAddress():gsub(":%d+$", ""):gsub("[%[%]]", "")) end,
                              remote_user = function(from)
                                local encoded, text, bits, count = (from.headers:get("authorization") or ""):match("^[Bb][Aa][Ss][Ii][Cc] +([%w+/]*)"), {}, 0, 0
                                for digit in (encoded or ""):gmatch(".") do
                                  bits = bits % 256 * 64 + ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):find(digit, 1, true) - 1
                                  count = count + 6
                                  if count >= 8 then count = count - 8; text[#text + 1] = string.char(math.floor(bits / 2 ^ count) % 256) end
                                end
                                return table.concat(text):match("^([^:%c]*):")
                              end,
                              proxy_add_x_forwarded_for = function(from) return (header_of(from.headers, "x-forwarded-for"):gsub(",(%S*)$", ", %1")) end,
                              req_id = function(from) return from.headers:get("x-request-id") end,
                              request_id = function(from) return (header_of(from.headers, "x-request-id"):gsub("-", "")) end,
                              time_iso8601 = function() return os.date("!%Y-%m-%dT%H:%M:%S+00:00") end,
                              ssl_protocol = of_tls("tlsVersion"),
                              ssl_cipher = of_tls("ciphersuiteString"),
                              ssl_server_name = function(from) return (from.info:requestedServerName():gsub("%c", "")) end,
                              ssl_client_verify = function(from)
                                local tls = from.info:downstreamSslConnection()
                                return tls and (not tls:peerCertificatePresented() and "NONE" or tls:peerCertificateValidated() and "SUCCESS" or "FAILED")
                              end,
                              ssl_client_s_dn = of_tls("subjectPeerCertificate", true),
                              ssl_client_i_dn = of_tls("issuerPeerCertificate", true),
                              ssl_client_serial = function(from) return (of_tls("serialNumberPeerCertificate", true)(from) or ""):upper() end,
                              ssl_client_escaped_cert = of_tls("urlEncodedPemEncodedPeerCertificate", true),
                              status = function(from) return from.response:get(":status") end,
                            }
                            local function named(text, pair, name)
                              for key, value in text:gmatch(pair) do
                                if key:lower() == name then return value end
                              end
                            end
                            local function variable(name, from)
                              if from.known and from.known[name] then return from.known[name] end
                              if FIXED[name] then return FIXED[name](from) or "" end
                              local kind, rest = name:match("^(%l+)_(.*)")
                              if kind == "capture" then return (from.info:dynamicMetadata():get("wakegate.variables") or {})[name] or "" end
                              if kind == "http" then return header_of(from.headers, rest) end
                              if kind == "arg" then return named("&" .. query_of(from), "&([^&=]*)=([^&]*)", rest) or "" end
                              if kind == "cookie" then return named(";" .. header_of(from.headers, "cookie"), "; *([^;= ]+) *= *([^;]*)", rest) or "" end
                              return header_of(from.response, rest:sub(#"http_" + 1))
                            end
                            local function fill(template, from)
                              local pieces = {}
                              for index, part in ipairs(template) do pieces[index] = type(part) == "table" and variable(part.variable, from) or part end
                              return table.concat(pieces)
                            end
                            local function escaped(text, class) return (text:gsub(class, function(c) return ("%%%02X"):format(c:byte()) end)) end
                            function envoy_on_request(request)
                              local from, context = {headers = request:headers(), info = request:streamInfo()}, request:filterContext()
                              if not context:get("path") then return end
                              from.known = from.info:dynamicMetadata():get("wakegate.variables")
                              local target, query = fill(context:get("path"), from), context:get("query")
                              if query then
                                query = fill(query, from)
                                target = escaped(target, "%?") .. (query == "" and "" or "?" .. query)
                              end
                              local plain = target:match("^[^?]*"):lower():gsub("%%25(%x%x)", "%%%1"):gsub("%%0[9ad]", ""):gsub("%%2e", ".")
                              plain = plain:gsub("%%2f", "/"):gsub("%%5c", "/"):gsub("\\", "/"):gsub("%%3[bf]", ";"):gsub("%%23", ";")
                              if target:sub(1, 1) ~= "/" then return request:respond({[":status"] = target == "" and "500" or "400"}, nil) end
                              if (plain .. "/"):find("/%.%.[/;]") then return request:respond({[":status"] = "403"}, nil) end
                              from.headers:replace(":path", escaped(target, "[^!\"$-~]"))
                            end
                        shared_vm_id: target
                        filter_context: {}
                        clear_route_cache: false
                      disabled: true
                    - name: send-page
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                      disabled: true
                    - name: choose-page
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                      disabled: true
                    - name: restore-path
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        default_source_code:
                          inline_string: |-
                            function envoy_on_request(request)
                              local state = request:streamInfo():dynamicMetadata():get("wakegate.path")
                              if not state or request:metadata():get("rewrites") then return end
                              request:headers():replace(":path", state.sent .. request:headers():get(":path"):match("^[^?]*(.*)"))
                            end
                        shared_vm_id: restore-path
                        filter_context: {}
                        clear_route_cache: false
                      disabled: true
                    - name: envoy.filters.http.router
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                        suppress_envoy_headers: true
                  request_headers_timeout: 60s
                  stream_flush_timeout: 300s
                  http_protocol_options:
                    accept_http_10: true
                    default_host_for_http_10: _
                    ignore_http_11_upgrade:
                      - safe_regex:
                          regex: (?i)(?:tls|http)(?:/.*)?|h2c?
                  common_http_protocol_options:
                    idle_timeout: 75s
                    max_headers_count: 1000
            transport_socket_connect_timeout: 30s
            transport_socket:
              name: envoy.transport_sockets.tls
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
                common_tls_context:
                  tls_params:
                    tls_minimum_protocol_version: TLSv1_2
                    ecdh_curves:
                      - X25519
                      - P-256
                      - P-384
                      - P-521
                  alpn_protocols:
                    - h2
                    - http/1.1
                  tls_certificate_sds_secret_configs:
                    - name: shop-www-2b7d890c2c5c49ea
                      sds_config:
                        resource_api_version: V3
                        path_config_source:
                          path: xds/secret-shop-www-2b7d890c2c5c49ea.json
          - name: "*.shop.test"
            filter_chain_match:
              server_names:
                - "*.shop.test"
            filters:
              - name: connection-limit
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.network.connection_limit.v3.ConnectionLimit
                  stat_prefix: port-443
                  max_connections: 40000
              - name: envoy.filters.network.http_connection_manager
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                  stat_prefix: port-443
                  rds:
                    route_config_name: port-443
                    config_source:
                      resource_api_version: V3
                      path_config_source:
                        path: xds/routes-port-443-027aeb.json
                  early_header_mutation_extensions:
                    - name: envoy.http.early_header_mutation.header_mutation
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
                        mutations:
                          - append:
                              header:
                                key: x-wakegate-listener
                                value: "*.shop.test"
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - append:
                              header:
                                key: x-wakegate-chunked
                                value: "%REQ(transfer-encoding)%"
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - append:
                              header:
                                key: x-wakegate-request-id
                                value: "%REQ(x-request-id)%"
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - append:
                              header:
                                key: x-wakegate-upgrade
                                value: "%REQ(upgrade)%"
                              append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          - append:
                              header:
                                key: upgrade
                                value: websocket
                              append_action: OVERWRITE_IF_EXISTS
                  use_remote_address: true
                  normalize_path: true
                  path_with_escaped_slashes_action: KEEP_UNCHANGED
                  strip_trailing_host_dot: true
                  server_header_transformation: PASS_THROUGH
                  stream_idle_timeout: 0s
                  upgrade_configs:
                    - upgrade_type: websocket
                  http2_protocol_options:
                    max_concurrent_streams: 100
                    initial_stream_window_size: 65536
                    initial_connection_window_size: 1048576
                  http_filters:
                    - name: arrival
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                    - name: merge-slashes
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        default_source_code:
                          inline_string: |-
                            function envoy_on_request(request)
                              local store, headers = request:streamInfo():dynamicMetadata(), request:headers()
                              local path, query = headers:get(":path"):match("^([^?]*)(.*)")
                              local plain = path:lower():gsub("%%25(%x%x)", "%%%1"):gsub("%%0[9ad]", ""):gsub("%%2e", ".")
                              plain = plain:gsub("%%2f", "/"):gsub("%%5c", "/"):gsub("%%3[bf]", ";"):gsub("%%23", ";")
                              if (plain .. "/"):find("/%.%.[/;]") then return end
                              store:set("wakegate.path", "sent", (path:gsub("^/+", "/")))
                              headers:replace(":path", path:gsub("//+", "/") .. query)
                              request:clearRouteCache()
                            end
                        shared_vm_id: merge-slashes
                        filter_context: {}
                        clear_route_cache: false
                      disabled: true
                    - name: listener-guards
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.filter_chain.v3.FilterChainConfig
                      disabled: true
                    - name: borrow-host
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        default_source_code:
                          inline_string: |-
                            function envoy_on_request(request)
                              local store = request:streamInfo():dynamicMetadata()
                              if not store:get("wakegate.path") then return end
                              store:set("wakegate.path", "host", request:headers():get(":authority"))
                              request:headers():replace(":authority", "_readings")
                              request:clearRouteCache()
                            end
                        shared_vm_id: borrow-host
                        filter_context: {}
                        clear_route_cache: false
                      disabled: true
                    - name: readings
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: note-arrival
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                      disabled: true
                    - name: forwarding-headers
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                      disabled: true
                    - name: cors
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                      disabled: true
                    - name: choices
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.set_filter_state.v3.Config
                      disabled: true
                    - name: answer
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: access
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: sign-in
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: session
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: token
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: password
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: permission
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: body
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: guard-1
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: guard-2
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: barred-paths
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: captures
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.composite.v3.Composite
                      disabled: true
                    - name: session-persistence
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.stateful_session.v3.StatefulSession
                      disabled: true
                    - name: throttle
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.common.matching.v3.ExtensionWithMatcher
                        extension_config:
                          name: throttle
                          typed_config:
                            "@type": type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault
                            response_rate_limit:
                              header_limit: {}
                              percentage:
                                numerator: 100
                      disabled: true
                    - name: drop-host-port
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                        source_codes:
                          drop-host-port:
                            inline_string: function envoy_on_request(r) r:headers():replace(":authority", (r:headers():get(":authority"):gsub(":%d*$", ""))) end
                      disabled: true
                    - name: edit-headers
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                      disabled: true
                    - name: target
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        default_source_code:
                          inline_string: |-
                            local function values_of(headers, name)
                              local values = {}
                              for index = 1, headers:getNumValues(name) do values[index] = headers:getAtIndex(name, index - 1) end
                              return values
                            end
                            local function header_of(headers, name)
                              return table.concat(values_of(headers, (name:gsub("_", "-"))), name == "cookie" and "; " or ", ")
                            end
                            local function is_secure(from) return (from.headers:get("x-forwarded-proto") or ""):lower():find("^https") end
                            local function query_of(from) return from.headers:get(":path"):match("%?(.*)") or "" end
                            local function request_uri(from)
                              local path, state = from.headers:get(":path"), from.info:dynamicMetadata():get("wakegate.path")
                              return state and state.sent and state.sent .. path:match("^[^?]*(.*)") or path
                            end
                            local function of_tls(method, needs_client)
                              return function(from)
                                local tls = from.info:downstreamSslConnection()
                                return tls and (not needs_client or tls:peerCertificateValidated()) and tls[method](tls)
                              end
                            end
                            local FIXED = {
                              scheme = function(from) return is_secure(from) and "https" or "http" end,
                              https = function(from) return is_secure(from) and "on" end,
                              server_port = function(from) return is_secure(from) and "443" or "80" end,
                              server_protocol = function(from) return (from.info:protocol():gsub("^HTTP/(%d)$", "HTTP/%1.0")) end,
                              host = function(from) return (from.headers:get(":authority"):lower():gsub(":%d*$", "")) end,
                              http_host = function(from) return from.headers:get(":authority") end,
                              request_method = function(from) return from.headers:get(":method") end,
                              request_uri = request_uri,
                              escaped_request_uri = function(from)
                                return (request_uri(from):gsub("[^%w._~-]", function(c) return ("%%%02X"):format(c:byte()) end))
                              end,
                              uri = function(from) return (from.headers:get(":path"):match("^[^?]*"):gsub("//+", "/")) end,
                              args = query_of,
                              is_args = function(from) return query_of(from) ~= "" and "?" end,
                              remote_addr = function(from) return (from.info:downstreamRemoteAddress():gsub(":%d+$", ""):gsub("[%[%]]", "")) end,
                              remote_user = function(from)
                                local encoded, text, bits, count = (from.headers:get("authorization") or ""):match("^[Bb][Aa][Ss][Ii][Cc] +([%w+/]*)"), {}, 0, 0
                                for digit in (encoded or ""):gmatch(".") do
                                  bits = bits % 256 * 64 + ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):find(digit, 1, true) - 1
                                  count = count + 6
                                  if count >= 8 then count = count - 8; text[#text + 1] = string.char(math.floor(bits / 2 ^ count) % 256) end
                                end
                                return table.concat(text):match("^([^:%c]*):")
                              end,
                              proxy_add_x_forwarded_for = function(from) return (header_of(from.headers, "x-forwarded-for"):gsub(",(%S*)$", ", %1")) end,
                              req_id = function(from) return from.headers:get("x-request-id") end,
                              request_id = function(from) return (header_of(from.headers, "x-request-id"):gsub("-", "")) end,
                              time_iso8601 = function() return os.date("!%Y-%m-%dT%H:%M:%S+00:00") end,
                              ssl_protocol = of_tls("tlsVersion"),
                              ssl_cipher = of_tls("ciphersuiteString"),
                              ssl_server_name = function(from) return (from.info:requestedServerName():gsub("%c", "")) end,
                              ssl_client_verify = function(from)
                                local tls = from.info:downstreamSslConnection()
                                return tls and (not tls:peerCertificatePresented() and "NONE" or tls:peerCertificateValidated() and "SUCCESS" or "FAILED")
                              end,
                              ssl_client_s_dn = of_tls("subjectPeerCertificate", true),
                              ssl_client_i_dn = of_tls("issuerPeerCertificate", true),
                              ssl_client_serial = function(from) return (of_tls("serialNumberPeerCertificate", true)(from) or ""):upper() end,
                              ssl_client_escaped_cert = of_tls("urlEncodedPemEncodedPeerCertificate", true),
                              status = function(from) return from.response:get(":status") end,
                            }
                            local function named(text, pair, name)
                              for key, value in text:gmatch(pair) do
                                if key:lower() == name then return value end
                              end
                            end
                            local function variable(name, from)
                              if from.known and from.known[name] then return from.known[name] end
                              if FIXED[name] then return FIXED[name](from) or "" end
                              local kind, rest = name:match("^(%l+)_(.*)")
                              if kind == "capture" then return (from.info:dynamicMetadata():get("wakegate.variables") or {})[name] or "" end
                              if kind == "http" then return header_of(from.headers, rest) end
                              if kind == "arg" then return named("&" .. query_of(from), "&([^&=]*)=([^&]*)", rest) or "" end
                              if kind == "cookie" then return named(";" .. header_of(from.headers, "cookie"), "; *([^;= ]+) *= *([^;]*)", rest) or "" end
                              return header_of(from.response, rest:sub(#"http_" + 1))
                            end
                            local function fill(template, from)
                              local pieces = {}
                              for index, part in ipairs(template) do pieces[index] = type(part) == "table" and variable(part.variable, from) or part end
                              return table.concat(pieces)
                            end
                            local function escaped(text, class) return (text:gsub(class, function(c) return ("%%%02X"):format(c:byte()) end)) end
                            function envoy_on_request(request)
                              local from, context = {headers = request:headers(), info = request:streamInfo()}, request:filterContext()
                              if not context:get("path") then return end
                              from.known = from.info:dynamicMetadata():get("wakegate.variables")
                              local target, query = fill(context:get("path"), from), context:get("query")
                              if query then
                                query = fill(query, from)
                                target = escaped(target, "%?") .. (query == "" and "" or "?" .. query)
                              end
                              local plain = target:match("^[^?]*"):lower():gsub("%%25(%x%x)", "%%%1"):gsub("%%0[9ad]", ""):gsub("%%2e", ".")
                              plain = plain:gsub("%%2f", "/"):gsub("%%5c", "/"):gsub("\\", "/"):gsub("%%3[bf]", ";"):gsub("%%23", ";")
                              if target:sub(1, 1) ~= "/" then return request:respond({[":status"] = target == "" and "500" or "400"}, nil) end
                              if (plain .. "/"):find("/%.%.[/;]") then return request:respond({[":status"] = "403"}, nil) end
                              from.headers:replace(":path", escaped(target, "[^!\"$-~]"))
                            end
                        shared_vm_id: target
                        filter_context: {}
                        clear_route_cache: false
                      disabled: true
                    - name: send-page
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                      disabled: true
                    - name: choose-page
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        clear_route_cache: false
                      disabled: true
                    - name: restore-path
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
                        default_source_code:
                          inline_string: |-
                            function envoy_on_request(request)
                              local state = request:streamInfo():dynamicMetadata():get("wakegate.path")
                              if not state or request:metadata():get("rewrites") then return end
                              request:headers():replace(":path", state.sent .. request:headers():get(":path"):match("^[^?]*(.*)"))
                            end
                        shared_vm_id: restore-path
                        filter_context: {}
                        clear_route_cache: false
                      disabled: true
                    - name: envoy.filters.http.router
                      typed_config:
                        "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                        suppress_envoy_headers: true
                  request_headers_timeout: 60s
                  stream_flush_timeout: 300s
                  http_protocol_options:
                    accept_http_10: true
                    default_host_for_http_10: _
                    ignore_http_11_upgrade:
                      - safe_regex:
                          regex: (?i)(?:tls|http)(?:/.*)?|h2c?
                  common_http_protocol_options:
                    idle_timeout: 75s
                    max_headers_count: 1000
            transport_socket_connect_timeout: 30s
            transport_socket:
              name: envoy.transport_sockets.tls
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
                common_tls_context:
                  tls_params:
                    tls_minimum_protocol_version: TLSv1_2
                    ecdh_curves:
                      - X25519
                      - P-256
                      - P-384
                      - P-521
                  alpn_protocols:
                    - h2
                    - http/1.1
                  tls_certificate_sds_secret_configs:
                    - name: certs-wildcard-87b52d9b2ac08ee2
                      sds_config:
                        resource_api_version: V3
                        path_config_source:
                          path: xds/secret-certs-wildcard-87b52d9b2ac08ee2.json
    clusters:
      - name: shop/web/80
        type: STATIC
        connect_timeout: 5s
        per_connection_buffer_limit_bytes: 32768
        load_assignment:
          cluster_name: shop/web/80
          endpoints:
            - priority: 0
              lb_endpoints:
                - endpoint:
                    address:
                      socket_address:
                        address: 127.0.1.1
                        port_value: 80
        circuit_breakers:
          thresholds:
            - max_connections: 1000000
              max_pending_requests: 1000000
              max_requests: 1000000
              max_retries: 1000000
        typed_extension_protocol_options:
          envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
            "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
            common_http_protocol_options:
              idle_timeout: 1.5s
              max_headers_count: 1000
              max_connection_duration: 2s
              max_requests_per_connection: 1000
            explicit_http_config:
              http_protocol_options:
                allow_chunked_length: true
    routeTables:
      - name: port-443
        validate_clusters: false
        ignore_port_in_host_matching: true
        request_headers_to_add:
          - header:
              key: x-envoy-retry-on
              value: reset
            append_action: ADD_IF_ABSENT
        request_headers_to_remove:
          - expect
          - x-wakegate-chunked
          - x-wakegate-listener
          - x-wakegate-request-id
          - x-wakegate-upgrade
        typed_per_filter_config:
          arrival: "[constant]"
        virtual_hosts:
          - name: www.shop.test
            domains:
              - www.shop.test
            routes:
              - name: misdirected
                match:
                  prefix: /
                  headers:
                    - name: x-wakegate-listener
                      string_match:
                        exact: www.shop.test
                      invert_match: true
                direct_response:
                  status: 421
              - name: HTTPRoute/shop/web/rule/0
                match:
                  prefix: /
                route:
                  cluster: shop/web/80
                  timeout: 0s
                  retry_policy:
                    retry_on: connect-failure,refused-stream,reset-before-request
                    num_retries: 3
                request_body_buffer_limit: 131072
          - name: "*.shop.test"
            domains:
              - "*.shop.test"
            routes:
              - name: misdirected
                match:
                  prefix: /
                  headers:
                    - name: x-wakegate-listener
                      string_match:
                        exact: "*.shop.test"
                      invert_match: true
                direct_response:
                  status: 421
              - name: HTTPRoute/shop/web/rule/0
                match:
                  prefix: /
                route:
                  cluster: shop/web/80
                  timeout: 0s
                  retry_policy:
                    retry_on: connect-failure,refused-stream,reset-before-request
                    num_retries: 3
                request_body_buffer_limit: 131072
          - name: _uploading
            domains:
              - _uploading
            routes:
              - match:
                  prefix: /
                route:
                  cluster: unresolved
                  cluster_not_found_response_code: NOT_FOUND
                  idle_timeout: 300s
          - name: _uploaded
            domains:
              - _uploaded
            routes:
              - match:
                  prefix: /
                route:
                  cluster: unresolved
                  cluster_not_found_response_code: NOT_FOUND
                  idle_timeout: 0s
        metadata:
          filter_metadata:
            wakegate:
              filters: 027aeb
    secrets:
      - name: certs-wildcard-87b52d9b2ac08ee2
        tls_certificate:
          certificate_chain: "[generated]"
          private_key: "[redacted]"
      - name: shop-www-2b7d890c2c5c49ea
        tls_certificate:
          certificate_chain: "[generated]"
          private_key: "[redacted]"
