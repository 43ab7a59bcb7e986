apiVersion: apps/v1
kind: Deployment
metadata: {{- include "rota.metadata" . | nindent 2 }}
spec:
  replicas: 1
  # A new pod is not ready before the old one has given up the Lease, so a rolling update would hang.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "rota.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "rota.selector" . | nindent 8 }}
      annotations:
        rota/config-digest: {{ toJson .Values.config | sha256sum | quote }}
        {{- range $name, $value := .Values.podAnnotations }}
        {{ quote $name }}: {{ quote $value }}
        {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      # A Service called rota would add ROTA_PORT and the like.
      enableServiceLinks: false
      # Process 1 would ignore the kill that ends a frozen holder of the Lease.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 7450
        runAsGroup: 7450
        fsGroup: 7450
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: rotad
          image: {{ required "set image to one that deploy/images/controller wrote" .Values.image | quote }}
          args:
            - --home=/var/lib/rota/home
            - --config=/etc/rota/rota.yaml
            - --no-local-node
            - --in-cluster
            - --namespace
            - {{ include "rota.jobsNamespace" . }}
            - --lease={{ .Release.Name }}
            - --lease-duration={{ int .Values.leaseSeconds }}s
            - --http=0.0.0.0:9464
            - --dashboard=127.0.0.1:9465
            {{- if .Values.remote.enabled }}
            - --listen=0.0.0.0:7450
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 9464}
            {{- if .Values.remote.enabled }}
            - {name: remote, containerPort: 7450}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 10
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/rota}
            - {name: config, mountPath: /etc/rota, readOnly: true}
      volumes:
        - name: home
          persistentVolumeClaim:
            claimName: {{ .Values.volume.existingClaim | default .Release.Name | quote }}
        - name: config
          secret:
            secretName: {{ .Release.Name | quote }}
---
# A queue's environment may hold secrets.
apiVersion: v1
kind: Secret
metadata: {{- include "rota.metadata" . | nindent 2 }}
data:
  rota.yaml: {{ toPrettyJson .Values.config | b64enc }}
{{- if not .Values.volume.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "rota.metadata" . | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote .Values.volume.size }}
{{- end }}
{{- if .Values.remote.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "rota.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.remote.annotations }}
spec:
  type: {{ .Values.remote.serviceType }}
  selector: {{- include "rota.selector" . | nindent 4 }}
  ports:
    - {name: remote, port: {{ int .Values.remote.port }}, targetPort: remote}
{{- end }}
