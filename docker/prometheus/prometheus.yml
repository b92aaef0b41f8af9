global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: madstream
    # Compose answers with the address of every agent.
    dns_sd_configs:
      - { names: [agent], type: A, port: 9464, refresh_interval: 15s }
