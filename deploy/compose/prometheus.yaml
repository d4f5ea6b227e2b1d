scrape_configs:
  - job_name: hookline
    scrape_interval: 15s
    static_configs:
      - targets: ["hookline:8081"]
