{{- define "rota.selector" -}}
app.kubernetes.io/name: rota
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rota.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "rota.selector" . | nindent 2 }}
{{- end }}

{{- define "rota.jobsNamespace" -}}
{{- $name := .Values.jobs.namespace | default (print .Release.Name "-jobs") }}
{{- if eq $name .Release.Namespace }}
{{- fail "jobs.namespace must not be the controller's own: a job there could mount its volume" }}
{{- end }}
{{- $name | quote }}
{{- end }}

{{- define "rota.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
