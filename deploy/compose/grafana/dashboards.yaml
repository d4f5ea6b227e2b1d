apiVersion: 1
providers:
  - name: hookline
    options: {path: /var/lib/hookline-dashboards}
