# Set the namespace and the image here, make the Secret, and run `kubectl apply -k .`
# docs/kubernetes-deploy.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: agents
images:
  - name: agent-console
    newName: registry.example.com/agent-console
    newTag: latest
resources:
  - rbac.yaml
  - monitor.yaml
# The name gains a digest of the file, so a change replaces the monitor's pod. No agent is restarted.
configMapGenerator:
  - name: agent-console
    files: [agent-console.toml]
