export const HEADER_NAME = /^[\w!#$%&'*+\-.^`|~]{1,256}$/;

/** What a backend may take a name in lower case for. CGI and its heirs read `x_user` and `x.user` as `x-user`. */
export const dashedName = (name: string): string => name.replace(/[^a-z\d]/g, "-");
