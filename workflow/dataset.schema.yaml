# The keys of a data set: `#/$defs/dataset` of config.schema.yaml. docs/datasets.md explains them.
type: object
additionalProperties: false
properties:
  path: {type: string}
  url:
    type: [string, array]
    pattern: "^https?://"
    items: {type: string, pattern: "^https?://"}
    minItems: 1
  sha256: {type: string, pattern: "^[0-9a-fA-F]{64}$"}
  mirror_name: {type: string}
  embedded: {enum: [iris, wine, digits, iris-ranking, diabetes-ranking]}
  synthetic:
    type: object
    additionalProperties: false
    required: [model]
    properties:
      model: {enum: [plackett-luce, mallows]}
      rows: {type: integer, minimum: 2}
      features: {$ref: "#/$defs/count"}
      labels: {type: integer, minimum: 2}
      seed: {type: integer}
  target: {type: [string, integer]}
  ranking: {type: [string, array], items: {type: [string, integer]}, minItems: 2}
  encoding: {enum: [positions, orderings, scores]}
  unranked: {enum: [unobserved, last]}
  labels: {type: array, items: {type: [string, integer]}, minItems: 2}
  format: {enum: [csv, tsv, xlsx, parquet, libsvm, arff, xarff]}
  sheet: {type: [string, integer]}
  decimal: {enum: [".", ","]}
  text_encoding: {type: string}
  missing_values: {type: array, items: {type: [string, number]}}
  drop: {$ref: "#/$defs/columns"}
  categorical: {$ref: "#/$defs/columns"}
  group: {type: string}
  fold_column: {type: string}
  title: {type: string}
  citation: {type: string}
