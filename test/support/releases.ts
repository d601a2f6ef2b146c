export const RELEASES = ["3006.29", "3007.16", "3008.4"] as const;
export const TRANSPORTS = ["zeromq", "tcp"] as const;

export type Release = (typeof RELEASES)[number];
export type Transport = (typeof TRANSPORTS)[number];

/** What runs on a host: Brine, or a release of stock Salt. */
export type Software = "brine" | Release;
