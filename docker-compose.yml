# Set FOLDWISE_API_KEYS and POSTGRES_PASSWORD, then: docker compose up --build --scale worker=2
name: foldwise

x-foldwise: &foldwise
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # longer than FOLDWISE_DRAIN_SECONDS
  volumes: [inputs:/data]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-store: &store
  FOLDWISE_DATA_DIR: /data
  FOLDWISE_DATABASE_URL: postgresql://foldwise@postgres:5432/foldwise
  FOLDWISE_BROKER_URL: redis://redis:6379/0
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to a long random string}

services:
  api:
    <<: *foldwise
    command: [foldwise, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["${FOLDWISE_PUBLISH:-127.0.0.1:8000}:8000"]
    environment:
      <<: *store
      FOLDWISE_API_KEYS: ${FOLDWISE_API_KEYS:?set it to owner:key}
      FOLDWISE_WEBHOOK_HOSTS: ${FOLDWISE_WEBHOOK_HOSTS:-}
      FOLDWISE_WEBHOOK_SECRET: ${FOLDWISE_WEBHOOK_SECRET:-}
      FOLDWISE_WEBHOOK_SECRETS: ${FOLDWISE_WEBHOOK_SECRETS:-}
      FOLDWISE_ROOT_PATH: ${FOLDWISE_ROOT_PATH:-}
      FOLDWISE_RETENTION_DAYS: ${FOLDWISE_RETENTION_DAYS:-}

  worker:
    <<: *foldwise
    command: [foldwise, worker]
    environment: *store
    healthcheck: { disable: true } # the image's check is the API's

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # It carries only offers of work, which the API makes again if they are lost.
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck: { test: [CMD, redis-cli, ping], interval: 2s }

  postgres:
    image: postgres:15-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: foldwise
      POSTGRES_DB: foldwise
      POSTGRES_PASSWORD: *password
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: { test: [CMD, pg_isready, --host, 127.0.0.1, --username, foldwise], interval: 2s, retries: 30 }

volumes:
  inputs:
  database:
