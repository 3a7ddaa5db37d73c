export const FIRST_UNPRIVILEGED = 1024;
const PRIVILEGED_SHIFT = 8000;

/** Where `wakegate local` opens a listener's port. It runs without root, so 80 is at 8080 and 443 at 8443. */
export const localPortOf = (port: number): number => (port < FIRST_UNPRIVILEGED ? port + PRIVILEGED_SHIFT : port);
