import { AwsV4Signer } from "aws4fetch";

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

/** A presigned STS call, which EKS makes to learn who signed it. Making it needs no request. */
export async function eksToken(
  { clusterName, region }: { clusterName: string; region: string },
  credentials: AwsCredentials,
  now: number,
): Promise<string> {
  const domain = region.startsWith("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
  const { url } = await new AwsV4Signer({
    ...credentials,
    url: `https://sts.${region}.${domain}/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60`,
    headers: { "x-k8s-aws-id": clusterName },
    service: "sts",
    region,
    signQuery: true,
    datetime: new Date(now).toISOString().replace(/[:-]|\.\d+/g, ""),
  }).sign();
  return `k8s-aws-v1.${Buffer.from(url.toString()).toString("base64url")}`;
}
