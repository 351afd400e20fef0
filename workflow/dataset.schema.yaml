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
  embedded: {enum: [iris, wine, digits, iris-ranking, diabetes-ranking, trips-items]}
  openml_task: {type: integer, minimum: 1}
  openml_suite: {type: [integer, string], pattern: "^[A-Za-z0-9_-]+$"}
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
  ranking: {type: [string, integer, array], items: {type: [string, integer]}, minItems: 1}
  case: {type: [string, integer]}
  item: {type: [string, integer]}
  left: {type: [string, integer]}
  right: {type: [string, integer]}
  winner: {type: [string, integer, array], items: {type: [string, integer]}, minItems: 1}
  neutral: {type: [string, integer]}
  count: {type: [string, integer]}
  encoding: {enum: [positions, orderings, scores, costs]}
  unranked: {enum: [unobserved, last]}
  unranked_values: {type: array, items: {type: [string, number]}}
  labels: {type: array, items: {type: [string, integer]}, minItems: 2}
  format: {enum: [csv, tsv, xlsx, parquet, libsvm, arff, xarff, preflib]}
  header: {type: boolean}
  sheet: {type: [string, integer]}
  decimal: {enum: [".", ","]}
  text_encoding: {type: string}
  missing_values: {type: array, items: {type: [string, number]}}
  drop: {$ref: "#/$defs/columns"}
  categorical: {$ref: "#/$defs/columns"}
  group: {type: [string, integer]}
  fold_column: {type: [string, integer]}
  holdout:
    type: object
    additionalProperties:
      type: [string, number, boolean, array]
      items: {type: [string, number, boolean]}
      minItems: 1
  time: {type: [string, integer]}
  title: {type: string}
  citation: {type: string}
