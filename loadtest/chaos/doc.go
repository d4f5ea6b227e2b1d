// Package chaos runs hookline under load on three Apache Kafka brokers, breaks it from a seed, and
// audits the result. It is all tests, behind the build tag full: see docs/reliability.md.
package chaos
