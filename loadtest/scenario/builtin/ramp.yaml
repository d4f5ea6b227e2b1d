description: A rate that rises until the target stops keeping up
phases:
  - {duration: 5m, rate: 100, to: 60000}
objects: 100000
stop_at: {p99: 1s, failed: 1%}
thresholds: {failed: 100%} # it is meant to break
