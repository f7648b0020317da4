# Unofficial model-written subset, not the vendor file. See README.md.
openapi: 3.1.0
info: {title: 'Box API v1, unofficial model-written subset', version: 1.0.0, description: NOT the vendor file. See README.md.}
servers:
- {url: 'https://ascii.dev/api/box/v1'}
security:
- Bearer: []
paths:
  /me:
    get:
      operationId: me
      x-basis: renamed-from-boat
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: user.info}
                  user:
                    type: object
                    properties:
                      id: {type: string}
                      login: {type: string}
                      email:
                        type: [string, 'null']
                      displayName: {type: string}
                      zeroDataRetention: {type: boolean}
                required: [ok, type, user]
        default: {$ref: '#/components/responses/Error'}
  /limits:
    get:
      operationId: limits
      x-basis: box-docs-page
      parameters:
      - name: org
        in: query
        required: false
        schema: {type: string}
      - name: X-Box-Org
        in: header
        required: false
        schema: {type: string}
      - name: teamId
        in: query
        required: false
        schema: {type: string}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: limits.info}
                  activeBoxes: {type: integer}
                  maxActiveBoxes: {type: integer}
                  canStart: {type: boolean}
                  billingStatus: {type: string}
                  accessTier: {type: string}
                  blockedReason:
                    type: [string, 'null']
                  startBlockedReason:
                    type: [string, 'null']
                  activeStates:
                    type: array
                    items: {type: string}
                  startLimits:
                    type: [object, 'null']
                    properties:
                      perMinute: {type: integer}
                      perHour: {type: integer}
                      perDay: {type: integer}
                  starts:
                    type: object
                    properties:
                      unlimited: {type: boolean}
                      minute:
                        type: [object, 'null']
                        properties:
                          limit: {type: integer}
                          used: {type: integer}
                          remaining: {type: integer}
                      hour:
                        type: [object, 'null']
                        properties:
                          limit: {type: integer}
                          used: {type: integer}
                          remaining: {type: integer}
                      day:
                        type: [object, 'null']
                        properties:
                          limit: {type: integer}
                          used: {type: integer}
                          remaining: {type: integer}
                  creditBalanceSeconds: {type: integer}
                  creditBalanceHours:
                    type: [number, 'null']
                  creditSecondsPerDollar: {type: integer}
                  teamId: {type: string}
                required: [ok, type, activeBoxes, maxActiveBoxes, canStart, billingStatus]
        default: {$ref: '#/components/responses/Error'}
  /boxes:
    get:
      operationId: boxes
      x-basis: renamed-from-boat
      parameters:
      - name: limit
        in: query
        required: false
        schema: {type: integer, minimum: 1, maximum: 200, default: 100}
      - name: cursor
        in: query
        required: false
        schema: {type: string}
      - name: sort
        in: query
        required: false
        schema:
          type: string
          enum: [asc, desc]
          default: desc
      - name: state
        in: query
        required: false
        schema: {type: string}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: box.list}
                  boxes:
                    type: array
                    items: {$ref: '#/components/schemas/VM'}
                  pageInfo: {$ref: '#/components/schemas/PageInfo'}
                required: [ok, type, boxes]
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: create
      x-basis: box-docs-page
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema: {type: string, maxLength: 255}
      - name: org
        in: query
        required: false
        schema: {type: string}
      - name: X-Box-Org
        in: header
        required: false
        schema: {type: string}
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              properties:
                type:
                  type: string
                  enum: [small, default, large]
                  default: default
                ttlSeconds:
                  type: [integer, 'null']
                  minimum: 1
                  maximum: 2592000
                  default: 3600
                env:
                  type: object
                  additionalProperties: {type: string}
                environment: {type: string}
                noEnv: {type: boolean}
                setupScript: {type: string, maxLength: 65536}
                org: {type: string}
                teamId: {type: string}
                from: {type: string}
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: box.created}
                  status:
                    type: string
                    enum: [provisioning]
                  ttlSeconds:
                    type: [integer, 'null']
                  box: {$ref: '#/components/schemas/VM'}
                required: [ok, type, status, ttlSeconds, box]
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}:
    get:
      operationId: get
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: box.info}
                  box: {$ref: '#/components/schemas/VM'}
                required: [ok, type, box]
        default: {$ref: '#/components/responses/Error'}
    patch:
      operationId: update
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: {type: string, minLength: 1, maxLength: 120}
                ttlSeconds:
                  type: [integer, 'null']
                  minimum: 1
                  maximum: 2592000
                subdomain: {type: string, minLength: 3, maxLength: 40, pattern: '^[a-z0-9]([a-z0-9-]*[a-z0-9])?$'}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: box.updated}
                  box: {$ref: '#/components/schemas/VM'}
                required: [ok, type, box]
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteBox
      x-basis: box-docs-page
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: X-Ascii-Confirm-Delete
        in: header
        required: true
        schema: {type: string}
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: box.deleting}
                  operation: {$ref: '#/components/schemas/DeletionOperation'}
                required: [ok, type, operation]
        default: {$ref: '#/components/responses/Error'}
  /deletion-operations/{operationId}:
    get:
      operationId: getDeletionOperation
      x-basis: renamed-from-boat
      parameters:
      - name: operationId
        in: path
        required: true
        schema: {type: string, pattern: '^bdop_[a-f0-9]{32}$'}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: deletion.operation}
                  operation: {$ref: '#/components/schemas/DeletionOperation'}
                required: [ok, type, operation]
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/stop:
    post:
      operationId: stop
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              properties:
                force: {type: boolean}
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActionResponse'}
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/resume:
    post:
      operationId: resume
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              properties:
                type:
                  type: string
                  enum: [small, default, large]
                ttlSeconds:
                  type: [integer, 'null']
                  minimum: 1
                  maximum: 2592000
                env:
                  type: object
                  additionalProperties: {type: string}
                environment: {type: string}
                noEnv: {type: boolean}
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActionResponse'}
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/fork:
    post:
      operationId: fork
      x-basis: box-docs-page
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: Idempotency-Key
        in: header
        required: false
        schema: {type: string, maxLength: 255}
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              properties:
                type:
                  type: string
                  enum: [small, default, large]
                ttlSeconds:
                  type: [integer, 'null']
                  minimum: 1
                  maximum: 2592000
                  default: 3600
                env:
                  type: object
                  additionalProperties: {type: string}
                environment: {type: string}
                noEnv: {type: boolean}
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActionResponse'}
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/commands:
    post:
      operationId: command
      x-basis: box-docs-page
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                command: {type: string}
                cwd: {type: string}
                timeoutSeconds: {type: integer, minimum: 1, maximum: 600, default: 30}
                detached: {type: boolean}
              required: [command]
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                oneOf:
                - {$ref: '#/components/schemas/CommandFinished'}
                - {$ref: '#/components/schemas/CommandStarted'}
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/commands/{processId}:
    get:
      operationId: commandStatus
      x-basis: box-docs-page
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: processId
        in: path
        required: true
        schema: {type: integer, minimum: 1}
      - name: tailBytes
        in: query
        required: false
        schema: {type: integer, minimum: 1, maximum: 524288, default: 524288}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CommandStatus'}
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/files:
    get:
      operationId: readFile
      x-basis: box-docs-page
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: path
        in: query
        required: true
        schema: {type: string}
      - name: encoding
        in: query
        required: false
        schema:
          type: string
          enum: [utf8, base64]
          default: utf8
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: file.read}
                  success: {type: boolean}
                  path: {type: string}
                  encoding:
                    type: string
                    enum: [utf8, base64]
                  size: {type: integer}
                  content: {type: string}
                required: [ok, type, success, path, encoding, size, content]
        default: {$ref: '#/components/responses/Error'}
    put:
      operationId: writeFile
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                path: {type: string}
                content: {type: string}
                encoding:
                  type: string
                  enum: [utf8, base64]
                  default: utf8
              required: [path, content]
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: file.written}
                  success: {type: boolean}
                  path: {type: string}
                  encoding:
                    type: string
                    enum: [utf8, base64]
                  size: {type: integer}
                required: [ok, type, success, path, encoding, size]
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/artifacts:
    get:
      operationId: artifact
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: path
        in: query
        required: true
        schema: {type: string}
      responses:
        '200':
          description: Success.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/events:
    get:
      operationId: events
      x-basis: box-docs-page
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: limit
        in: query
        required: false
        schema: {type: integer, minimum: 1, maximum: 200, default: 100}
      - name: cursor
        in: query
        required: false
        schema: {type: string}
      - name: sort
        in: query
        required: false
        schema:
          type: string
          enum: [asc, desc]
          default: desc
      - name: type
        in: query
        required: false
        schema: {type: string}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: events.list}
                  id: {type: string}
                  events:
                    type: array
                    items: {$ref: '#/components/schemas/Event'}
                  pageInfo: {$ref: '#/components/schemas/PageInfo'}
                required: [ok, type, id, events]
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/desktop:
    post:
      operationId: desktop
      x-basis: box-docs-page
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: vnc
        in: query
        required: false
        schema:
          type: integer
          enum: [1]
      - name: theme
        in: query
        required: false
        schema:
          type: string
          enum: [light, dark]
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              properties:
                publicAccess: {type: boolean}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type:
                    type: string
                    enum: [desktop.url, desktop.provisioning]
                  success: {type: boolean}
                  desktopUrl:
                    type: [string, 'null']
                  ip:
                    type: [string, 'null']
                  mode: {type: string}
                  provisioning: {type: boolean}
                  message: {type: string}
                required: [ok, type]
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/host:
    post:
      operationId: hostPort
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                port: {type: integer, minimum: 1, maximum: 65535}
                public: {type: boolean}
                title: {type: string}
              required: [port]
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: port.hosted}
                  success: {type: boolean}
                  port: {type: integer}
                  url: {type: string}
                  isProtected: {type: boolean}
                  access:
                    type: string
                    enum: [private, public]
                required: [ok, type]
        default: {$ref: '#/components/responses/Error'}
  /snapshots:
    get:
      operationId: listSnapshots
      x-basis: renamed-from-boat
      parameters:
      - name: limit
        in: query
        required: false
        schema: {type: integer, minimum: 1, maximum: 200, default: 100}
      - name: cursor
        in: query
        required: false
        schema: {type: string}
      - name: sort
        in: query
        required: false
        schema:
          type: string
          enum: [asc, desc]
          default: desc
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.list}
                  snapshots:
                    type: array
                    items: {$ref: '#/components/schemas/SnapshotSummary'}
                  pageInfo: {$ref: '#/components/schemas/PageInfo'}
                required: [ok, type, snapshots]
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/snapshots:
    get:
      operationId: listBoxSnapshots
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: limit
        in: query
        required: false
        schema: {type: integer, minimum: 1, maximum: 200, default: 100}
      - name: cursor
        in: query
        required: false
        schema: {type: string}
      - name: sort
        in: query
        required: false
        schema:
          type: string
          enum: [asc, desc]
          default: desc
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.list}
                  snapshots:
                    type: array
                    items: {$ref: '#/components/schemas/SnapshotSummary'}
                  pageInfo: {$ref: '#/components/schemas/PageInfo'}
                required: [ok, type, snapshots]
        default: {$ref: '#/components/responses/Error'}
  /boxes/{boxId}/snapshots/latest:
    get:
      operationId: getLatestBoxSnapshot
      x-basis: renamed-from-boat
      parameters:
      - name: boxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.latest}
                  snapshot:
                    oneOf:
                    - {$ref: '#/components/schemas/SnapshotSummary'}
                    - {type: 'null'}
                required: [ok, type, snapshot]
        default: {$ref: '#/components/responses/Error'}
  /snapshots/{snapshotId}/tree:
    get:
      operationId: getSnapshotTree
      x-basis: renamed-from-boat
      parameters:
      - name: snapshotId
        in: path
        required: true
        schema: {type: string, format: uuid}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.tree}
                  snapshotId: {type: string, format: uuid}
                  boxId: {type: string}
                  generation: {type: integer}
                  treeAvailable: {type: boolean}
                  truncated: {type: boolean}
                  fileCount: {type: integer}
                  totalSizeBytes: {type: integer}
                  reason: {type: string}
                  entries:
                    type: array
                    items:
                      type: object
                      properties:
                        path: {type: string}
                        kind:
                          type: string
                          enum: [file, dir, symlink]
                        size: {type: integer}
                      required: [path, kind]
                required: [ok, type, snapshotId, boxId, generation, treeAvailable, truncated, fileCount, totalSizeBytes, entries]
        default: {$ref: '#/components/responses/Error'}
  /snapshots/{snapshotId}/files:
    get:
      operationId: getSnapshotFile
      x-basis: renamed-from-boat
      parameters:
      - name: snapshotId
        in: path
        required: true
        schema: {type: string, format: uuid}
      - name: path
        in: query
        required: false
        schema: {type: string}
      responses:
        '200':
          description: Success.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
            application/x-tar:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Error'}
  /named-snapshots:
    get:
      operationId: listNamedSnapshots
      x-basis: renamed-from-boat
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.named.list}
                  snapshots:
                    type: array
                    items: {$ref: '#/components/schemas/NamedSnapshot'}
                required: [ok, type, snapshots]
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: saveNamedSnapshot
      x-basis: box-docs-page
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                boxId: {type: string}
                name: {type: string, pattern: '^[a-z0-9][a-z0-9-]{0,62}$'}
              required: [boxId, name]
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.named.saving}
                  status:
                    type: string
                    enum: [saving]
                  snapshot: {$ref: '#/components/schemas/NamedSnapshot'}
                required: [ok, type, status, snapshot]
        default: {$ref: '#/components/responses/Error'}
  /named-snapshots/{name}:
    get:
      operationId: getNamedSnapshot
      x-basis: renamed-from-boat
      parameters:
      - name: name
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.named.info}
                  snapshot: {$ref: '#/components/schemas/NamedSnapshot'}
                required: [ok, type, snapshot]
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteNamedSnapshot
      x-basis: renamed-from-boat
      parameters:
      - name: name
        in: path
        required: true
        schema: {type: string}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.named.deleted}
                  name: {type: string}
                  status:
                    type: string
                    enum: [deleted]
                required: [ok, type, name, status]
        default: {$ref: '#/components/responses/Error'}
components:
  securitySchemes:
    Bearer: {type: http, scheme: bearer}
  responses:
    Error:
      description: Any failure.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ErrorEnvelope'}
  schemas:
    ErrorEnvelope:
      type: object
      properties:
        ok: {type: boolean, const: false}
        type: {type: string}
        status: {type: integer}
        code: {type: string}
        message: {type: string}
        requestId: {type: string}
        error:
          type: object
          properties:
            code: {type: string}
            message: {type: string}
            status: {type: integer}
            details: {type: object}
          required: [code, message, status]
      required: [ok, type, status, code, message, error, requestId]
    PageInfo:
      type: object
      properties:
        nextCursor:
          type: [string, 'null']
        hasMore: {type: boolean}
        limit: {type: integer}
      required: [nextCursor, hasMore, limit]
    VM:
      type: object
      properties:
        id: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
        name: {type: string}
        state:
          type: string
          enum: [init, provisioning, provisioned, cloning, ready, idle, running, archiving, archived, error]
        type:
          type: string
          enum: [small, default, large, bare-metal]
        vcpu: {type: integer}
        memoryGB: {type: integer}
        billingMultiplier: {type: number}
        url:
          type: [string, 'null']
        ip:
          type: [string, 'null']
        createdAt:
          type: [string, 'null']
          format: date-time
        updatedAt:
          type: [string, 'null']
          format: date-time
        archiveAfter:
          type: [string, 'null']
          format: date-time
        desktopAvailable: {type: boolean}
        desktopUrl:
          type: [string, 'null']
        snapshotAvailable: {type: boolean}
        snapshotCompletedAt:
          type: [string, 'null']
          format: date-time
        subdomain:
          type: [string, 'null']
        lastSnapshotAttemptAt:
          type: [string, 'null']
          format: date-time
        lastSnapshotStatus:
          type: [string, 'null']
          enum: [queued, in_progress, completed, failed, cancelled, null]
        setupStatus:
          type: [string, 'null']
          enum: [pending, running, done, failed, null]
        setupError:
          type: [string, 'null']
        environment:
          type: [string, 'null']
        environmentVersion:
          type: [integer, 'null']
      required: [id, name, state, desktopAvailable, snapshotAvailable]
    ActionResponse:
      type: object
      properties:
        ok: {type: boolean, const: true}
        type: {type: string}
        id: {type: string}
        status: {type: string}
        box:
          oneOf:
          - {$ref: '#/components/schemas/VM'}
          - {type: 'null'}
      required: [ok, type, id, status]
    DeletionOperation:
      type: object
      properties:
        id: {type: string, pattern: '^bdop_[a-f0-9]{32}$'}
        kind:
          type: string
          enum: [box, snapshot]
        targetId: {type: string}
        reason:
          type: string
          enum: [explicit, zdr, account]
        status:
          type: string
          enum: [pending, processing, blocked, completed]
        attemptCount: {type: integer, minimum: 0}
        requestedAt: {type: string, format: date-time}
        completedAt:
          type: [string, 'null']
          format: date-time
      required: [id, kind, targetId, reason, status, attemptCount, requestedAt, completedAt]
    CommandFinished:
      type: object
      properties:
        ok: {type: boolean, const: true}
        type: {type: string, const: command.finished}
        success: {type: boolean}
        exitCode:
          type: [integer, 'null']
        signal:
          type: [string, 'null']
        stdout: {type: string}
        stderr: {type: string}
        stdoutTruncated: {type: boolean}
        stderrTruncated: {type: boolean}
        timedOut: {type: boolean}
        cwd: {type: string}
        startedAt: {type: string, format: date-time}
        finishedAt: {type: string, format: date-time}
      required: [ok, type, success, exitCode, stdout, stderr, timedOut]
    CommandStarted:
      type: object
      properties:
        ok: {type: boolean, const: true}
        type: {type: string, const: command.started}
        success: {type: boolean}
        processId: {type: integer}
        pid: {type: integer}
        command: {type: string}
        cwd: {type: string}
        startedAt: {type: string, format: date-time}
        logPath: {type: string}
        errLogPath: {type: string}
      required: [ok, type, success, processId, pid, command, startedAt]
    CommandStatus:
      type: object
      properties:
        ok: {type: boolean, const: true}
        type: {type: string, const: command.status}
        success: {type: boolean}
        processId: {type: integer}
        pid: {type: integer}
        status:
          type: string
          enum: [running, exited, lost]
        known: {type: boolean}
        running: {type: boolean}
        exitCode:
          type: [integer, 'null']
        signal:
          type: [string, 'null']
        command:
          type: [string, 'null']
        cwd:
          type: [string, 'null']
        startedAt:
          type: [string, 'null']
          format: date-time
        finishedAt:
          type: [string, 'null']
          format: date-time
        stdout: {type: string}
        stderr: {type: string}
        stdoutTruncated: {type: boolean}
        stderrTruncated: {type: boolean}
        logPath: {type: string}
        errLogPath: {type: string}
      required: [ok, type, success, processId, status, running, exitCode, stdout, stderr]
    Event:
      type: object
      properties:
        id: {type: string}
        type: {type: string}
        timestamp: {type: integer}
        taskId:
          type: [string, 'null']
        data: {type: object}
      required: [type]
    SnapshotSummary:
      type: object
      properties:
        id: {type: string, format: uuid}
        boxId: {type: string}
        status:
          type: string
          enum: [completed]
        kind:
          type: [string, 'null']
          enum: [base, incremental, null]
        generation:
          type: [integer, 'null']
        chainId:
          type: [string, 'null']
          format: uuid
        createdAt: {type: string, format: date-time}
        completedAt:
          type: [string, 'null']
          format: date-time
        sizeBytes:
          type: [integer, 'null']
        fileCount:
          type: [integer, 'null']
        contentSizeBytes:
          type: [integer, 'null']
        contentFileCount:
          type: [integer, 'null']
      required: [id, boxId, status, generation, createdAt, sizeBytes, fileCount]
    NamedSnapshot:
      type: object
      properties:
        name: {type: string, pattern: '^[a-z0-9][a-z0-9-]{0,62}$'}
        status:
          type: string
          enum: [saving, ready, failed]
        error: {type: string}
        sourceBoxId: {type: string}
        snapshotId: {type: string}
        type: {type: string}
        sizeBytes: {type: integer}
        createdAt: {type: string, format: date-time}
      required: [name, status, sourceBoxId, createdAt]
