phases:
  - {duration: 1m, rate: 100}
  - {duration: 1m, rate: 100, to: 2000}
  - {duration: 3m, rate: 2000}
# The shares of requests that repeat an event, arrive late, and have a bad signature.
duplicates: 5%
reordered: 5%
forged: 1%
# Like a real provider, the tester sends again what fails or takes too long.
provider: {timeout: 10s, retries: 3}
