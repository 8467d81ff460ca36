# Retiloop as separate services. Its settings and secrets go in .env: see docs/deploying.md.
name: retiloop

x-retiloop: &retiloop
  build:
    context: .
    args:
      RETILOOP_TORCH_INDEX: ${RETILOOP_TORCH_INDEX:-}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  env_file: .env
  environment: &environment
    RETILOOP_HOME: /data # Whatever .env says: any other folder would go with its container.
    RETILOOP_URL: ${RETILOOP_URL:?set it to the address that people use}
    RETILOOP_SECRET_KEY: ${RETILOOP_SECRET_KEY:?set it in .env}
    # The file's own PostgreSQL has no certificate, and only these containers can reach it.
    DATABASE_URL: ${DATABASE_URL:-postgresql://retiloop:${POSTGRES_PASSWORD}@postgres:5432/retiloop?sslmode=disable}
    REDIS_URL: ${REDIS_URL:-redis://:${REDIS_PASSWORD}@redis:6379/0}
  volumes:
    - data:/data
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

x-background: &background
  <<: *retiloop
  healthcheck:
    test: [CMD, retiloop, alive]
    interval: 1m
    start_period: 2m

services:
  web:
    <<: *retiloop
    command: [web, --host=0.0.0.0, --port=8000]
    ports:
      - 127.0.0.1:8000:8000

  long:
    <<: *background
    command: [worker, long]

  short:
    <<: *background
    command: [worker, short]

  screening:
    <<: *background
    command: [worker, screening]

  sweep:
    <<: *background
    command: [sweep]

  receive:
    <<: *background
    profiles: [dicom]
    command: [receive]
    environment:
      <<: *environment
      RETILOOP_DICOM_ADDRESS: 0.0.0.0:11112
    ports:
      - ${RETILOOP_DICOM_ADDRESS:-127.0.0.1:11112}:11112
    volumes:
      - data:/data
      - ./certificates:/certificates:ro

  watch:
    <<: *background
    profiles: [watch]
    command: [watch]
    volumes:
      - data:/data
      # At the same path, so that the pages name the folder as the host knows it.
      - ${RETILOOP_WATCH_ROOT:-/srv/cameras}:${RETILOOP_WATCH_ROOT:-/srv/cameras}:ro

  gpu:
    <<: *background
    profiles: [gpu]
    build: . # With the usual PyTorch, whatever the others have.
    command: [worker, long]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    # By default an error is logged with its statement and row, which can name a patient.
    command: [postgres, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: retiloop
      POSTGRES_DB: retiloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=retiloop]
      interval: 10s
      start_period: 5m # Recovery after a power cut takes a while.

  redis:
    image: redis:7
    restart: unless-stopped
    # It saves nothing: a job is a row in the database, and a lost message is sent again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 10s

volumes:
  data:
  database:
