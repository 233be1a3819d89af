global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: linklet
    # Docker's DNS gives one address for each container of a service.
    dns_sd_configs:
      - names: [shortener, redirector]
        type: A
        port: 9090
        refresh_interval: 15s
