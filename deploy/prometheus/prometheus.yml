# For docker-compose.yml, whose DNS gives an address for each container of a service.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: paperwire
    dns_sd_configs:
      - {names: [dashboard, worker], type: A, port: 6066}
