export function createTable(): sst.aws.Dynamo {
  return new sst.aws.Dynamo("Store", {
    fields: { pk: "string", sk: "string" },
    primaryIndex: { hashKey: "pk", rangeKey: "sk" },
    ttl: "ttl",
  });
}
