# docker compose -f docker-compose.yml -f deploy/compose/grafana.yml up -d --wait
#
# Sign in at http://localhost:3000 as admin, with deploy/compose/keys/grafana-password.
services:
  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/grafana/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/linklet/dashboards/linklet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/compose/grafana-sources.yml:/etc/grafana/provisioning/datasources/linklet.yml:ro
      - ./deploy/compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/linklet.yml:ro
      - ./deploy/monitoring/dashboard.json:/etc/linklet/dashboards/linklet.json:ro
      - grafana-secrets:/run/grafana:ro
      - grafana:/var/lib/grafana
    depends_on:
      secrets: { condition: service_completed_successfully }
      prometheus: { condition: service_started }

volumes:
  grafana:
