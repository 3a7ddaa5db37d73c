export const PASSWORD = "sécret:1";
export const LONGEST_PASSWORD = "long ".repeat(51);

/** `PASSWORD` as Apache's htpasswd 2.4 wrote it, by its options. */
export const HTPASSWD = {
  B: "$2y$05$qvINvdg87J4iyaZ8up72jOB3dVNMjRGnsH6B6U0/2TyG0qCgrDy1G",
  "B-C10": "$2y$10$ZstqdzutLmms38asC3gFeebZpOPEiltGKCj89e9bmu81hNpeXiUaG",
  m: "$apr1$aHR9fiXf$zrhJTDf6OS9TnxEB5cNCA1",
  s: "{SHA}tE1x5N0pa9i3PKhvNPwd9LjdCFg=",
  d: "65HqyBJjKa5c2",
  "2": "$5$85k3p/uyrho391I2$CTKvo564KTgDyZeWDeH4GyMfzSwhhv0HWY4G7e4TE/1",
  "5": "$6$nrNk4VGzEOK48HL3$MQIjM4tAo5/bgLXWytEAJFGr8.tGtOWZ6Jror3PuzH0aXLNStyBQdZoBO88u6oCqOaLKD8uENIyTJIPUk34TR1",
  "5-r1000":
    "$6$rounds=1000$PqlDM4aAV1qDoa1W$gS80QPDWfHAZUpv2RdNTs2vx6ZoakSgzjd73rzc7zD8FTLC1SYOqLlW5DMiAR7lY1fpREfI6HXl5i3QCHOMB51",
};

/** Other passwords, from the same program. */
export const OTHER_LENGTHS = [
  ["", "$apr1$DbVtRGpP$f50.6sEFPgUCs4eSTz3Ho."],
  ["seventeen letters", "$apr1$VnEHUltY$MrVguIgRK4fZWBVt3pHmM0"],
  [LONGEST_PASSWORD, "$apr1$LIB9Cmp1$C36iCw3vT7ue3bvdzb8q80"],
  [LONGEST_PASSWORD, "{SHA}l8TrC/m0gZrF+Gbc/154hz8029o="],
  [
    LONGEST_PASSWORD,
    "$6$94svtaUQMfmoRN6H$wbCfaMk2gYlCW8XBhvcD2rL8Rjnb2uX4eAWagcPeDeNpSye3cBlAgu/cx0rCIYvz3OFJGRPitXvOpQZYJ9sdH1",
  ],
];

/** `PASSWORD` from `openssl passwd -1`. */
export const MD5_CRYPT = "$1$W37/aIjA$unUxsNbp5JuLNDNML4Lxp1";

export const basic = (name: string, password = PASSWORD) => ({
  authorization: `Basic ${Buffer.from(`${name}:${password}`).toString("base64")}`,
});
