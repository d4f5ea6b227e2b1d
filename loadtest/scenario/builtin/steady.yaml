description: One rate, and nothing but new events
phases:
  - {duration: 30s, rate: 500}
