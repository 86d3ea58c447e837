name: chartproof
version: 0.1.0
usage: prove what a change does to a chart's renders and to scheduling
description: Renders a matrix of values and Kubernetes versions, validates it and compares it with a baseline.
command: $HELM_PLUGIN_DIR/tools/helm-plugin.sh
hooks:
  install: '"$HELM_PLUGIN_DIR/tools/helm-plugin.sh" --build'
  update: '"$HELM_PLUGIN_DIR/tools/helm-plugin.sh" --build'
