apiVersion: 1
providers:
  - {name: paperwire, type: file, options: {path: /etc/grafana/dashboards}}
