# InsightFlow for a team, on one host. docs/deployment.md says what to put in .env and deploy/tls/.
name: insightflow

x-insightflow: &insightflow
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s # longer than a drain
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  env_file: .env
  environment:
    INSIGHTFLOW_HOME: /data
    INSIGHTFLOW_PUBLIC_URL: ${INSIGHTFLOW_PUBLIC_URL:?Set it in .env, such as https://insightflow.example.com}
    INSIGHTFLOW_DATABASE_URL: postgresql://insightflow:${POSTGRES_PASSWORD:?Set it in .env}@postgres/insightflow
    INSIGHTFLOW_QDRANT_URL: http://qdrant:6333
    OLLAMA_HOST: http://ollama:11434 # for `ollama:` models only, so no other provider's key goes there
    # No port but nginx's is published, so a private address is nginx.
    INSIGHTFLOW_TRUSTED_PROXIES: '["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]'
  volumes:
    - home:/data
    - models:/models
    - backups:/backups
  depends_on:
    postgres: { condition: service_healthy }
    qdrant: { condition: service_started }
    ollama: { condition: service_healthy }
  logging: &logging
    driver: local # which rotates

services:
  insightflow: *insightflow

  worker:
    <<: *insightflow
    command: [worker, --host, 0.0.0.0, --port, "8000"]

  nginx:
    image: nginx:stable-alpine
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./deploy/tls:/etc/nginx/tls:ro
    depends_on:
      # nginx looks the servers' addresses up once, when it starts.
      insightflow: { condition: service_healthy, restart: true }
    logging: *logging

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: insightflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, insightflow]
      interval: 5s
      retries: 20
    logging: *logging

  qdrant:
    image: qdrant/qdrant:v1
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage
    logging: *logging

  ollama:
    image: ollama/ollama:0.24.0
    restart: unless-stopped
    environment:
      OLLAMA_NUM_PARALLEL: ${OLLAMA_NUM_PARALLEL:-1}
    volumes:
      - ollama:/root/.ollama
    healthcheck:
      test: [CMD, ollama, list]
      interval: 5s
      retries: 20
    logging: *logging

volumes:
  home:
  models:
  backups:
  postgres:
  qdrant:
  ollama:
