// Validates the JSON array of queries on standard input against each named version of the Admin API's schema.
// A deprecated field counts as a fault. The working folder holds the schemas and the graphql package.
const fs = require('node:fs');
const zlib = require('node:zlib');
const graphql = require(require.resolve('graphql', {paths: [process.cwd()]}));

const queries = JSON.parse(fs.readFileSync(0));
for (const version of process.argv.slice(2)) {
  const published = JSON.parse(zlib.gunzipSync(fs.readFileSync(`package/dist/data/admin_${version}.json.gz`)));
  const schema = graphql.buildClientSchema(published.data ?? published, {assumeValid: true});
  for (const query of queries) {
    for (const fault of graphql.validate(schema, graphql.parse(query), [...graphql.specifiedRules, graphql.NoDeprecatedCustomRule])) {
      console.log(`${version}: ${fault.message}`);
      process.exitCode = 1;
    }
  }
}
