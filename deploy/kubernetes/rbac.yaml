# All that the monitor may do, in one namespace. It cannot read a Secret, or create or delete anything.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent-console
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agent-console
rules:
  # To see. Only Events say that a probe failed or a volume is missing.
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  # To suspend and resume. A Job has no /scale.
  - {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [patch]}
  # To hand directives to pods that report. It allows any command in any pod here: delete it if none reports.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agent-console
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agent-console}
subjects:
  - {kind: ServiceAccount, name: agent-console}
