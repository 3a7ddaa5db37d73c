/** Written out again from what was parsed, so the proxy sees nothing that was not checked. */
export interface KeyPair {
  readonly chain: string;
  readonly privateKey: string;
}

export interface Certificate {
  /** `namespace/name` of its Secret. */
  readonly source: string;
  readonly keyPair: KeyPair;
}
