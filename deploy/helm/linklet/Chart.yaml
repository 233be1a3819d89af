apiVersion: v2
name: linklet
description: Linklet's shortener and redirector, on a MongoDB and a Redis that you provide
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.27.0-0"
