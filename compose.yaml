# PostgreSQL, Redis, the web server and a worker for each queue. See docs/operations.md.
x-ump: &ump
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgresql://ump:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@postgres/ump
    REDIS_URL: redis://redis/0
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *ump
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready/')"]
      start_period: 30s
  quick:
    <<: *ump
    command: [ump, worker, --queue, quick]
    stop_grace_period: 1m
  refit:
    <<: *ump
    command: [ump, worker, --queue, refit]
    stop_grace_period: 10m
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ump
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ump]
      interval: 3s
      retries: 20
  redis:
    image: redis:7
    restart: unless-stopped
    # Messages only wake workers, so Redis needs no disk.
    command: [redis-server, --save, ""]

volumes:
  data:
  postgres:
