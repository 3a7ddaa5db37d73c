export type Json = Record<string, unknown>;

/** An Envoy message in a `typed_config` field. `type` follows `envoy.extensions.`. */
export function typed(type: string, fields: Json = {}): Json {
  return { "@type": `type.googleapis.com/envoy.extensions.${type}`, ...fields };
}

export function socketAddress(address: string, port: number): Json {
  return { socket_address: { address, port_value: port } };
}

export function duration(milliseconds: number): string {
  return `${milliseconds / 1000}s`;
}
