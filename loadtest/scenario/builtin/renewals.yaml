description: The start of a month, when subscriptions renew in waves
phases:
  - {duration: 10s, rate: 100}
  - {duration: 2s, rate: 100, to: 5000}
  - {duration: 30s, rate: 5000}
  - {duration: 15s, rate: 1000}
  - {duration: 20s, rate: 3000}
  - {duration: 15s, rate: 3000, to: 100}
arrivals: poisson
objects: 60000 # about five events for each
duplicates: 1%
reordered: 10%
provider: {retries: 3, backoff: 5s}
