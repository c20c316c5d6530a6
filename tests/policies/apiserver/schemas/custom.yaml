# A CRD that uses every keyword, and objects that it takes.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1beta1, served: true, storage: false, deprecated: true, schema: {openAPIV3Schema: {type: object}}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.count, statusReplicasPath: .status.count}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 8}}}
            status: {type: object, properties: {ready: {type: boolean}}}
            spec:
              type: object
              required: [size]
              oneOf: [{required: [url]}, {required: [inline]}]
              not: {required: [inline, secret]}
              properties:
                size: {type: integer, format: int32, minimum: 1, maximum: 10}
                ratio: {type: number, minimum: 0, exclusiveMinimum: true}
                step: {type: integer, multipleOf: 2}
                count: {type: integer, format: int32}
                mode: {type: string, enum: [Fast, Safe], default: Safe}
                url: {type: string, format: uri}
                inline: {type: string, minLength: 1}
                secret: {type: string, pattern: '^\p{Ll}+[[:digit:]]*$'}
                note: {type: string, nullable: true}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: "^[a-z]+$"}
                tags: {type: array, maxItems: 3, x-kubernetes-list-type: set, items: {type: string}}
                limits: {type: object, maxProperties: 2, additionalProperties: {type: integer}}
                loose: {type: object, additionalProperties: true}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                retry: {type: object, default: {}, properties: {times: {type: integer, default: 3}}}
                values:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {known: {type: object, properties: {flag: {type: boolean}}}}
                child: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                routes:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, protocol]
                  items:
                    type: object
                    required: [name, host]
                    properties: {name: {type: string}, host: {type: string}, protocol: {type: string, default: TCP}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: full, labels: {app: a}}
spec:
  size: 2.0
  ratio: 0.5
  step: 4
  count: 1
  url: https://example.com/a
  secret: größe1
  note: null
  port: http
  tags: [a, b]
  limits: {a: 1}
  loose: {a: 1, b: [c]}
  anything: [{a: {b: null}}]
  values: {free: {form: 1}, known: {flag: true}}
  child: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}
  routes: [{name: a, host: a}, {name: a, host: a, protocol: UDP}]
status: {ready: true}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: small}
spec: {size: 1, inline: text, mode: Fast, port: 80, retry: {times: 0}}
