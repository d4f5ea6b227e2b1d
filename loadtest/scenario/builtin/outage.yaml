description: The provider falls silent, then sends all that it held back, much of it late or twice
phases:
  - {duration: 10s, rate: 500}
  - {duration: 45s, rate: 0}
  - {duration: 5s, rate: 5000} # the 45 s that were held, beside the live 500 a second
  - {duration: 15s, rate: 500}
duplicates: 10%
reordered: 30%
provider: {retries: 3, backoff: 2s}
