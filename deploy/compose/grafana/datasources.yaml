apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    url: http://prometheus:9090
  - name: ClickHouse
    type: grafana-clickhouse-datasource
    jsonData: {host: clickhouse, port: 9000, protocol: native, username: analyst, defaultDatabase: hookline}
    secureJsonData: {password: $ANALYST_PASSWORD}
