apiVersion: v2
name: metrics
description: An exporter, used by the streamer chart as a local subchart
version: 0.3.0
