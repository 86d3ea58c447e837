{{/* Each takes a list: the root context, the component's name and, if needed, its values. */}}

{{- define "streamer.selector" -}}
app.kubernetes.io/instance: {{ (index . 0).Release.Name }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "streamer.labels" -}}
{{- $chart := (index . 0).Chart -}}
{{ include "streamer.selector" . }}
helm.sh/chart: {{ $chart.Name }}-{{ $chart.Version }}
{{- end }}

{{- define "streamer.container" -}}
{{- $root := index . 0 -}}
- name: main
  image: {{ $root.Values.image }}:{{ $root.Chart.AppVersion }}
  args: [{{ index . 1 }}]
  resources:
    requests:
      cpu: {{ (index . 2).cpu | default "100m" }}
{{- end }}

{{- define "streamer.scheduling" -}}
{{- $values := index . 2 -}}
{{- $apart := and (index . 0).Values.antiAffinity $values.antiAffinity -}}
{{- with $values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.tolerations }}
{{- if not (kindIs "slice" .) }}{{ fail "tolerations must be a list" }}{{ end }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if or $values.nodeAffinity $apart }}
affinity:
  {{- with $values.nodeAffinity }}
  nodeAffinity: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- if eq (toString $apart) "required" }}
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {{- include "streamer.selector" . | nindent 12 }}
  {{- else if $apart }}
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {{- include "streamer.selector" . | nindent 14 }}
  {{- end }}
{{- end }}
{{- end }}
