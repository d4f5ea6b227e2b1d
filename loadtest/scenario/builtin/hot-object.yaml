description: Half of all events are about one object, and so go to one partition and one call at a time
phases:
  - {duration: 30s, rate: 500}
hot: 50%
reordered: 2%
