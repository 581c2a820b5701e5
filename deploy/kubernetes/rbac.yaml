apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agent-console
rules:
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec, pods/attach], verbs: [get, create]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, patch]}
