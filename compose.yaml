# docker compose up --build        fakebox and a server on it: no account, and nothing bills
# docker compose up --build live   one server on your real account, with the settings in .env
# The manual is docs/docker.md.
name: chatgpt-box-mcp

x-build: &build
  context: .
  args: [GO_IMAGE, RUNTIME_IMAGE, SHELL_IMAGE]

x-server: &server
  build:
    <<: *build
    target: server
  ports: ["127.0.0.1:${PUBLISH_MCP_PORT:-3000}:3000"]
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  fakebox:
    build:
      <<: *build
      target: fakebox
    init: true
    # Not 8080, which tunnel-client takes for its own health page.
    ports: ["127.0.0.1:${PUBLISH_FAKEBOX_PORT:-8081}:8080"]
    security_opt: ["no-new-privileges:true"]
    environment:
      FAKEBOX_API_KEY: local-development-key
      FAKEBOX_PUBLIC_URL: http://127.0.0.1:${PUBLISH_FAKEBOX_PORT:-8081}
      FAKEBOX_NETWORK:
      FAKEBOX_PLAN:
      FAKEBOX_TIMING:

  # Every value is fixed, so that nothing meant for a real account can reach this one from .env.
  server:
    <<: *server
    depends_on:
      fakebox:
        condition: service_healthy
    stop_grace_period: 50s # the default call budget, and a margin
    environment:
      MCP_TRANSPORT: http
      MCP_HTTP_TOKEN: local-development-token
      BOX_API_KEY: local-development-key
      BOX_API_BASE_URL: http://fakebox:8080/api/v1
      BOX_API_ALLOW_HTTP: "true"

  # A name with no value comes from the shell or .env, and has no default here. The server
  # itself refuses a missing token: ${NAME:?} would stop the fakebox stack as well.
  live:
    <<: *server
    profiles: [live]
    stop_grace_period: 10m5s # the longest call budget; an idle server stops at once
    environment:
      MCP_TRANSPORT: http
      MCP_HTTP_TOKEN:
      MCP_ALLOWED_HOSTS:
      BOX_API_KEY:
      BOAT_API_KEY:
      BOX_API_BASE_URL:
      BOX_API_DIALECT:
      BOX_API_ALLOW_HTTP:
      BOX_ORG:
      BOX_MCP_CALL_BUDGET:
      BOX_MCP_MAX_CALLS:
      BOX_MCP_LOG_LEVEL:
      BOX_MCP_READ_ONLY:
      BOX_MCP_FORCE_NO_ENV:
      BOX_MCP_MAX_TTL_SECONDS:
      BOX_MCP_MAX_RUNNING:
      BOX_MCP_ALLOWED_SIZES:
      BOX_MCP_ALLOW_PUBLIC_URLS:
