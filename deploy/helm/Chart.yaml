apiVersion: v2
name: hookline
description: Receives webhooks, and hands each event to your handlers once and in order
type: application
# `make dist` sets both.
version: 0.0.0
appVersion: dev
kubeVersion: ">=1.27.0-0"
