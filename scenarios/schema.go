package scenarios

import _ "embed" // For the schema.

//go:embed scenario.schema.json
var schema string

// Schema returns the JSON Schema of a scenario, for editors. Load checks more than it can.
func Schema() string { return schema }
