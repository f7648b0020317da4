# Unofficial model-written subset, not the vendor file. See README.md.
openapi: 3.1.0
info: {title: 'Boat API v1, unofficial model-written subset', version: 1.0.0, description: NOT the vendor file. See README.md.}
servers:
- {url: 'https://boat.dev/api/v1'}
security:
- Bearer: []
paths:
  /me:
    get:
      operationId: me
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
      parameters:
      - name: org
        in: query
        required: false
        schema: {type: string}
      - name: X-Boat-Org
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
                  activeSandboxes: {type: integer}
                  maxActiveSandboxes: {type: integer}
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
                  wallet:
                    type: [object, 'null']
                    properties:
                      balanceDollars: {type: number}
                  planIncluded:
                    type: [object, 'null']
                    properties:
                      vmHours: {type: number}
                      vmHoursRemaining: {type: number}
                      periodEnd:
                        type: [string, 'null']
                        format: date-time
                  nextStartDollars:
                    type: [number, 'null']
                  machineTypes:
                    type: array
                    items:
                      type: object
                      properties:
                        type:
                          type: string
                          enum: [small, default, large, xlarge]
                        available: {type: boolean}
                        reason:
                          type: [string, 'null']
                      required: [type, available, reason]
                required: [ok, type, activeSandboxes, maxActiveSandboxes, canStart, billingStatus]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes:
    get:
      operationId: sandboxes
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
      - name: org
        in: query
        required: false
        schema: {type: string}
      - name: X-Boat-Org
        in: header
        required: false
        schema: {type: string}
      - name: name
        in: query
        required: false
        schema: {type: string}
      - name: namePrefix
        in: query
        required: false
        schema: {type: string}
      - name: stoppedBefore
        in: query
        required: false
        schema: {type: string, format: date-time}
      - name: dataExpired
        in: query
        required: false
        schema: {type: boolean}
      - name: label
        in: query
        required: false
        schema:
          type: array
          items: {type: string}
      - name: include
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
                  type: {type: string, const: sandbox.list}
                  sandboxes:
                    type: array
                    items: {$ref: '#/components/schemas/VM'}
                  pageInfo: {$ref: '#/components/schemas/PageInfo'}
                required: [ok, type, sandboxes]
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: create
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema: {type: string, maxLength: 255}
      - name: org
        in: query
        required: false
        schema: {type: string}
      - name: X-Boat-Org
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
                  enum: [small, default, large, xlarge]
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
                name: {type: string, maxLength: 120}
                labels:
                  type: object
                  additionalProperties: {type: string}
                snapshots: {type: boolean}
                monitoring: {type: boolean}
                failFast: {type: boolean}
                count: {type: integer, minimum: 1, maximum: 1000, default: 1}
                visibility:
                  type: string
                  enum: [private, shared]
                hostedPorts:
                  type: array
                  items:
                    type: object
                    properties:
                      port: {type: integer, minimum: 1, maximum: 65535}
                      public: {type: boolean}
                      title: {type: string}
                      localhost: {type: boolean}
                    required: [port]
                  maxItems: 50
                files:
                  type: array
                  items:
                    type: object
                    properties:
                      path: {type: string}
                      content: {type: string}
                      encoding:
                        type: string
                        enum: [utf8, base64]
                        default: utf8
                    required: [path, content]
                  maxItems: 32
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: sandbox.created}
                  status:
                    type: string
                    enum: [provisioning, ready]
                  ttlSeconds:
                    type: [integer, 'null']
                  sandbox: {$ref: '#/components/schemas/VM'}
                  sandboxes:
                    type: array
                    items: {$ref: '#/components/schemas/VM'}
                required: [ok, type, status, ttlSeconds, sandbox]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}:
    get:
      operationId: get
      parameters:
      - name: sandboxId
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
                  type: {type: string, const: sandbox.info}
                  sandbox: {$ref: '#/components/schemas/VM'}
                required: [ok, type, sandbox]
        default: {$ref: '#/components/responses/Error'}
    patch:
      operationId: update
      parameters:
      - name: sandboxId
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
                  type: {type: string, const: sandbox.updated}
                  sandbox: {$ref: '#/components/schemas/VM'}
                required: [ok, type, sandbox]
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSandbox
      parameters:
      - name: sandboxId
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
                  type: {type: string, const: sandbox.deleting}
                  operation: {$ref: '#/components/schemas/DeletionOperation'}
                required: [ok, type, operation]
        default: {$ref: '#/components/responses/Error'}
  /deletion-operations/{operationId}:
    get:
      operationId: getDeletionOperation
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
  /sandboxes/{sandboxId}/stop:
    post:
      operationId: stop
      parameters:
      - name: sandboxId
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
        '200':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActionResponse'}
        '202':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActionResponse'}
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/resume:
    post:
      operationId: resume
      parameters:
      - name: sandboxId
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
                  enum: [small, default, large, xlarge]
                ttlSeconds:
                  type: [integer, 'null']
                  minimum: 1
                  maximum: 2592000
                env:
                  type: object
                  additionalProperties: {type: string}
                environment: {type: string}
                noEnv: {type: boolean}
                failFast: {type: boolean}
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActionResponse'}
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/fork:
    post:
      operationId: fork
      parameters:
      - name: sandboxId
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
                  enum: [small, default, large, xlarge]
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
                labels:
                  type: object
                  additionalProperties: {type: string}
                failFast: {type: boolean}
                monitoring: {type: boolean}
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/ActionResponse'}
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/commands:
    post:
      operationId: command
      parameters:
      - name: sandboxId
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
                stream: {type: boolean}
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
  /sandboxes/{sandboxId}/commands/{processId}:
    get:
      operationId: commandStatus
      parameters:
      - name: sandboxId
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
        schema: {type: integer, minimum: 1, maximum: 8388608, default: 8388608}
      - name: stdoutOffset
        in: query
        required: false
        schema: {type: integer, minimum: 0}
      - name: stderrOffset
        in: query
        required: false
        schema: {type: integer, minimum: 0}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/CommandStatus'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: stopCommand
      parameters:
      - name: sandboxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: processId
        in: path
        required: true
        schema: {type: integer, minimum: 1}
      responses:
        '200':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: command.stopped}
                  processId: {type: integer}
                  running: {type: boolean}
                  signaled: {type: boolean}
                  command:
                    oneOf:
                    - {$ref: '#/components/schemas/CommandRecord'}
                    - {type: 'null'}
                required: [ok, type, processId, running, signaled, command]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/files:
    get:
      operationId: readFile
      parameters:
      - name: sandboxId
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
      parameters:
      - name: sandboxId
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
  /sandboxes/{sandboxId}/artifacts:
    get:
      operationId: artifact
      parameters:
      - name: sandboxId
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
  /sandboxes/{sandboxId}/events:
    get:
      operationId: events
      parameters:
      - name: sandboxId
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
      - name: conversation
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
  /sandboxes/{sandboxId}/desktop:
    post:
      operationId: desktop
      parameters:
      - name: sandboxId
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
  /sandboxes/{sandboxId}/host:
    post:
      operationId: hostPort
      parameters:
      - name: sandboxId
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
                localhost: {type: boolean}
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
                  localhost: {type: boolean}
                required: [ok, type]
        default: {$ref: '#/components/responses/Error'}
  /snapshots:
    get:
      operationId: listSnapshots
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
  /sandboxes/{sandboxId}/snapshots:
    get:
      operationId: listSandboxSnapshots
      parameters:
      - name: sandboxId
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
  /sandboxes/{sandboxId}/snapshots/latest:
    get:
      operationId: getLatestSandboxSnapshot
      parameters:
      - name: sandboxId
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
                  sandboxId: {type: string}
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
                required: [ok, type, snapshotId, sandboxId, generation, treeAvailable, truncated, fileCount, totalSizeBytes, entries]
        default: {$ref: '#/components/responses/Error'}
  /snapshots/{snapshotId}/files:
    get:
      operationId: getSnapshotFile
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
      deprecated: true
    post:
      operationId: saveNamedSnapshot
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                sandboxId: {type: string}
                name: {type: string, pattern: '^[a-z0-9][a-z0-9-]{0,62}$'}
              required: [sandboxId, name]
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
      deprecated: true
  /named-snapshots/{name}:
    get:
      operationId: getNamedSnapshot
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
      deprecated: true
    delete:
      operationId: deleteNamedSnapshot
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
      deprecated: true
  /saved-snapshots:
    get:
      operationId: listSavedSnapshots
      parameters:
      - name: org
        in: query
        required: false
        schema: {type: string}
      - name: X-Boat-Org
        in: header
        required: false
        schema: {type: string}
      - name: name
        in: query
        required: false
        schema: {type: string}
      - name: namePrefix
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
                  type: {type: string, const: snapshot.saved.list}
                  snapshots:
                    type: array
                    items: {$ref: '#/components/schemas/NamedSnapshot'}
                required: [ok, type, snapshots]
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: saveSavedSnapshot
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                sandboxId: {type: string}
                name: {type: string, pattern: '^[a-z0-9][a-z0-9-]{0,62}$'}
              required: [sandboxId, name]
      responses:
        '202':
          description: Success.
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: snapshot.saved.saving}
                  status:
                    type: string
                    enum: [saving]
                  snapshot: {$ref: '#/components/schemas/NamedSnapshot'}
                required: [ok, type, status, snapshot]
        default: {$ref: '#/components/responses/Error'}
  /saved-snapshots/{name}:
    get:
      operationId: getSavedSnapshot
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
                  type: {type: string, const: snapshot.saved.info}
                  snapshot: {$ref: '#/components/schemas/NamedSnapshot'}
                required: [ok, type, snapshot]
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteSavedSnapshot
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
                  type: {type: string, const: snapshot.saved.deleted}
                  name: {type: string}
                  status:
                    type: string
                    enum: [deleted]
                required: [ok, type, name, status]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/stops/{stopId}:
    get:
      operationId: getStop
      parameters:
      - name: sandboxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: stopId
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
                  type: {type: string, const: stop.status}
                  id: {type: string}
                  stop: {$ref: '#/components/schemas/StopOperation'}
                required: [ok, type, id, stop]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/command-history:
    get:
      operationId: commandHistory
      parameters:
      - name: sandboxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: mode
        in: query
        required: false
        schema: {type: string}
      - name: q
        in: query
        required: false
        schema: {type: string, maxLength: 200}
      - name: limit
        in: query
        required: false
        schema: {type: integer, minimum: 1, maximum: 100, default: 20}
      - name: cursor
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
                  type: {type: string, const: command.list}
                  commands:
                    type: array
                    items: {$ref: '#/components/schemas/CommandRecord'}
                  nextCursor:
                    type: [string, 'null']
                required: [ok, type, commands, nextCursor]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/command-history/{commandId}:
    get:
      operationId: getCommand
      parameters:
      - name: sandboxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: commandId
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
                  type: {type: string, const: command.info}
                  command: {$ref: '#/components/schemas/CommandRecord'}
                required: [ok, type, command]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/command-history/{commandId}/logs:
    get:
      operationId: commandLogs
      parameters:
      - name: sandboxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: commandId
        in: path
        required: true
        schema: {type: string}
      - name: stream
        in: query
        required: false
        schema:
          type: string
          enum: [stdout, stderr]
          default: stdout
      - name: offset
        in: query
        required: false
        schema: {type: integer, minimum: 0, default: 0}
      - name: limit
        in: query
        required: false
        schema: {type: integer, minimum: 1, maximum: 1048576, default: 1048576}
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
                  type: {type: string, const: command.logs}
                  commandId: {type: string}
                  stream:
                    type: string
                    enum: [stdout, stderr]
                  offset: {type: integer}
                  nextOffset: {type: integer}
                  size: {type: integer}
                  encoding:
                    type: string
                    enum: [utf8, base64]
                  data: {type: string}
                  done: {type: boolean}
                required: [ok, type, commandId, stream, offset, nextOffset, size, encoding, data, done]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/files/list:
    get:
      operationId: listFiles
      parameters:
      - name: sandboxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: path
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
                  type: {type: string, const: file.list}
                  success: {type: boolean}
                  path: {type: string}
                  files:
                    type: array
                    items: {$ref: '#/components/schemas/FileEntry'}
                  truncated: {type: boolean}
                required: [ok, type, path, files, truncated]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/files/info:
    get:
      operationId: getFileInfo
      parameters:
      - name: sandboxId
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
            application/json:
              schema:
                type: object
                properties:
                  ok: {type: boolean, const: true}
                  type: {type: string, const: file.info}
                  success: {type: boolean}
                  name: {type: string}
                  path: {type: string}
                  isDir: {type: boolean}
                  isSymlink: {type: boolean}
                  size: {type: integer}
                  mode: {type: string}
                  modifiedAt: {type: string, format: date-time}
                required: [ok, type, name, path, isDir, isSymlink, size, mode, modifiedAt]
        default: {$ref: '#/components/responses/Error'}
  /sandboxes/{sandboxId}/usage:
    get:
      operationId: usage
      parameters:
      - name: sandboxId
        in: path
        required: true
        schema: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
      - name: since
        in: query
        required: false
        schema: {type: string}
      - name: until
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
                  type: {type: string, const: sandbox.usage}
                  sandboxId: {type: string, pattern: '^bx_[23456789abcdefghjkmnpqrstuvwxyz]{8}$'}
                  sandboxType:
                    type: string
                    enum: [small, default, large, xlarge]
                  billingMultiplier: {type: number}
                  since: {type: string, format: date-time}
                  until: {type: string, format: date-time}
                  seconds: {type: integer}
                  dollars: {type: number}
                  secondsPerDollar: {type: integer}
                  running: {type: boolean}
                required: [ok, type, sandboxId, sandboxType, billingMultiplier, since, until, seconds, dollars, secondsPerDollar, running]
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
          enum: [init, provisioning, provisioned, cloning, ready, idle, running, archiving, archived, error, cancelled]
        type:
          type: string
          enum: [small, default, large, xlarge]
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
        error:
          type: [string, 'null']
        dataExpiredAt:
          type: [string, 'null']
          format: date-time
        stoppedAt:
          type: [string, 'null']
          format: date-time
        labels:
          type: object
          additionalProperties: {type: string}
        health:
          type: string
          enum: [ok, degraded]
        healthReason:
          type: [string, 'null']
        degradedSince:
          type: [string, 'null']
          format: date-time
        hydrated: {type: boolean}
        hydratedAt:
          type: [string, 'null']
          format: date-time
        sshEndpoint:
          type: [string, 'null']
        ttlSeconds:
          type: [integer, 'null']
        snapshots: {type: boolean}
        monitoring: {type: boolean}
        snapshotVerifiedAt:
          type: [string, 'null']
          format: date-time
        team:
          type: [object, 'null']
          properties:
            id: {type: string}
            name: {type: string}
          required: [id, name]
        createdBy:
          type: [string, 'null']
        createdById:
          type: [string, 'null']
        access:
          type: string
          enum: [owner, use, view]
        holdsCreatorLogins: {type: boolean}
        visibility:
          type: [string, 'null']
          enum: [shared, private, null]
        wipePendingUntilRestart: {type: boolean}
        stop:
          oneOf:
          - {$ref: '#/components/schemas/StopOperation'}
          - {type: 'null'}
      required: [id, name, state, desktopAvailable, snapshotAvailable]
    ActionResponse:
      type: object
      properties:
        ok: {type: boolean, const: true}
        type: {type: string}
        id: {type: string}
        status: {type: string}
        sandbox:
          oneOf:
          - {$ref: '#/components/schemas/VM'}
          - {type: 'null'}
        forced: {type: boolean}
        operation:
          oneOf:
          - {$ref: '#/components/schemas/StopOperation'}
          - {type: 'null'}
        statusUrl:
          type: [string, 'null']
      required: [ok, type, id, status]
    DeletionOperation:
      type: object
      properties:
        id: {type: string, pattern: '^bdop_[a-f0-9]{32}$'}
        kind:
          type: string
          enum: [sandbox, snapshot]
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
        stage:
          type: string
          enum: [removing, waiting_for_uploads, retrying, completed]
        expectedBy:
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
        commandId: {type: string}
        oomKilled: {type: boolean}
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
        commandId: {type: string}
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
        oomKilled: {type: boolean}
        stdoutOffset: {type: integer}
        stderrOffset: {type: integer}
        stdoutNextOffset: {type: integer}
        stderrNextOffset: {type: integer}
        more: {type: boolean}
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
        conversationId:
          type: [string, 'null']
      required: [type]
    SnapshotSummary:
      type: object
      properties:
        id: {type: string, format: uuid}
        sandboxId: {type: string}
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
        origin:
          type: string
          enum: [captured, template]
      required: [id, sandboxId, status, generation, createdAt, sizeBytes, fileCount]
    NamedSnapshot:
      type: object
      properties:
        name: {type: string, pattern: '^[a-z0-9][a-z0-9-]{0,62}$'}
        status:
          type: string
          enum: [saving, ready, failed]
        error: {type: string}
        sourceSandboxId: {type: string}
        snapshotId: {type: string}
        type: {type: string}
        sizeBytes: {type: integer}
        createdAt: {type: string, format: date-time}
      required: [name, status, sourceSandboxId, createdAt]
    StopOperation:
      type: object
      properties:
        id: {type: string}
        status:
          type: string
          enum: [pending, failing, completed, superseded]
        requestedAt:
          type: [string, 'null']
          format: date-time
        lastAttemptAt:
          type: [string, 'null']
          format: date-time
        error:
          type: [string, 'null']
        endedAt:
          type: [string, 'null']
          format: date-time
        forced: {type: boolean}
      required: [id, status, requestedAt, lastAttemptAt, error, endedAt]
    CommandRecord:
      type: object
      properties:
        commandId: {type: string}
        sandboxId: {type: string}
        command: {type: string}
        cwd:
          type: [string, 'null']
        mode:
          type: string
          enum: [sync, stream, detached, process]
        processId:
          type: [integer, 'null']
        status:
          type: string
          enum: [running, exited, timed_out, failed, killed, lost]
        exitCode:
          type: [integer, 'null']
        signal:
          type: [string, 'null']
        stdoutBytes: {type: integer}
        stderrBytes: {type: integer}
        outputTruncated: {type: boolean}
        startedAt: {type: string, format: date-time}
        finishedAt:
          type: [string, 'null']
          format: date-time
      required: [commandId, sandboxId, command, mode, status, stdoutBytes, stderrBytes, outputTruncated, startedAt]
    FileEntry:
      type: object
      properties:
        name: {type: string}
        path: {type: string}
        isDir: {type: boolean}
        isSymlink: {type: boolean}
        size: {type: integer}
        mode: {type: string}
        modifiedAt: {type: string, format: date-time}
      required: [name, path, isDir, isSymlink, size, mode, modifiedAt]
