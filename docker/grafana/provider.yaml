apiVersion: 1
providers:
  - { name: madstream, type: file, options: { path: /etc/grafana/dashboards } }
