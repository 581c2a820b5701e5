# A StatefulSet, since two monitors of one host must never run at once, even during an update.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent-console
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: agent-console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: agent-console}
    spec:
      serviceAccountName: agent-console
      # A Service named agent-console would set AGENT_CONSOLE_* variables.
      enableServiceLinks: false
      # The pod's first process then collects what a review_command leaves behind.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitor
          image: agent-console
          env:
            # Its name in the database. Give each monitor of one database its own.
            - {name: AGENT_CONSOLE_HOST, value: kubernetes}
          envFrom:
            # AGENT_CONSOLE_DB, and whatever [[notify]] needs.
            - secretRef: {name: agent-console}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: config, mountPath: /workspace/agent-console.toml, subPath: agent-console.toml, readOnly: true}
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
      volumes:
        - name: config
          configMap: {name: agent-console}
        - name: tmp
          emptyDir: {}
  # Agents' logs, mailboxes, tasks and reports. The state itself is in the database.
  volumeClaimTemplates:
    - metadata:
        name: workspace
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
