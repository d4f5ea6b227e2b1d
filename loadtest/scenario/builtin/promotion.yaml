description: A sudden spike, in which the provider's timeouts and retries add to the load
phases:
  - {duration: 10s, rate: 200}
  - {duration: 1s, rate: 200, to: 10000}
  - {duration: 15s, rate: 10000}
  - {duration: 30s, rate: 10000, to: 500}
arrivals: poisson
objects: 100000
duplicates: 2%
reordered: 5%
forged: 0.5%
provider: {timeout: 3s, retries: 5, backoff: 1s}
