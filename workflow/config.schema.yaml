# docs/config.md explains every key. Unknown keys are errors.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
properties:
  mirror: {type: string}
  folds_per_job: {$ref: "#/$defs/count"}
  datasets:
    type: [object, "null"]
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/dataset"}
  methods:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/method"}
  metrics:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/metric"}
  studies:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/study"}

$defs:
  name: {type: string, minLength: 1}
  names: {type: array, items: {$ref: "#/$defs/name"}, minItems: 1, uniqueItems: true}
  count: {type: integer, minimum: 1}
  columns: {type: array, items: {type: [string, integer]}}
  seconds: {type: number, exclusiveMinimum: 0, maximum: 2000000}
  task: {enum: [classification, ranking, items]}

  metric:
    type: object
    additionalProperties: false
    required: [function, needs, better]
    properties:
      function: {$ref: "#/$defs/name"}
      file: {type: string}
      needs: {enum: [proba, predict, positive]}
      better: {enum: [higher, lower]}
      params: {type: object}
      task: {$ref: "#/$defs/task"}
      title: {$ref: "#/$defs/name"}

  search:
    type: object
    additionalProperties: false
    properties:
      trials: {$ref: "#/$defs/count"}
      space:
        type: object
        additionalProperties:
          type: [array, object] # values, or a range
          minItems: 1
          additionalProperties: false
          properties:
            low: {type: number}
            high: {type: number}
            log: {type: boolean}
            step: {type: number, exclusiveMinimum: 0}

  method:
    type: object
    additionalProperties: false
    properties:
      <<: &method_keys
        estimator: {type: string}
        file: {type: string}
        command: {$ref: "#/$defs/name"}
        predictions: {$ref: "#/$defs/name"}
        files: {$ref: "#/$defs/names"}
        conda: {$ref: "#/$defs/name"}
        task: {$ref: "#/$defs/task"}
        features: {enum: [numeric, raw]}
        params: {type: object}
        grid: {type: object, minProperties: 1, additionalProperties: {type: array, minItems: 1}}
        search: {$ref: "#/$defs/search"}
        supervision: {enum: [class, top-2, top-3, full, deleted, pair, candidates]}
        timeout: {$ref: "#/$defs/seconds"}
        max_folds: {$ref: "#/$defs/count"}
        threads: {$ref: "#/$defs/count"}
        resources:
          type: object
          propertyNames: {pattern: "^[A-Za-z]\\w*$"}
          additionalProperties: {type: [integer, string], minimum: 0}
        title: {$ref: "#/$defs/name"}
        citation: {type: string}
      variants:
        type: object
        propertyNames: {$ref: "#/$defs/name"}
        additionalProperties: {type: object, additionalProperties: false, properties: *method_keys}

  study:
    type: object
    additionalProperties: false
    properties:
      title: {type: string}
      datasets: {$ref: "#/$defs/names"}
      methods: {$ref: "#/$defs/names"}
      defaults: {type: object, additionalProperties: {type: object}}
      metric: {type: [string, array], items: {type: string}, minItems: 1, uniqueItems: true}
      control: {$ref: "#/$defs/name"}
      alpha: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
      rope: {type: number, minimum: 0}
      on_failure: {enum: [drop-method, drop-dataset, rank-last]}
      repeats: {$ref: "#/$defs/count"}
      folds: {type: integer, minimum: 2}
      seed: {type: integer, minimum: 0}
      missing:
        type: array
        items: {type: number, minimum: 0, exclusiveMaximum: 1}
        minItems: 1
        uniqueItems: true
      train_rows: {type: array, items: {type: integer, minimum: 0}, minItems: 1, uniqueItems: true}
      folds_per_job: {$ref: "#/$defs/count"}
      timeout: {$ref: "#/$defs/seconds"}
      subsets: {type: object, additionalProperties: {$ref: "#/$defs/names"}}
      companion: {$ref: "#/$defs/name"}
      sections:
        type: array
        uniqueItems: true
        items:
          enum:
            - paper
            - simulation
            - published-tau
            - sensitivity
            - coverage
            - supervision
            - calibration
            - records
            - ranking-records
