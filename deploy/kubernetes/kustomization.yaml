apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: separatrix

resources:
  - separatrix.yaml
  # With the Prometheus operator: a ServiceMonitor and the alert rules, labelled `release: kube-prometheus-stack`.
  # - operator.yaml

images:
  - name: registry.example.com/separatrix
    newName: registry.example.com/separatrix # where you pushed it

# The daemon's settings, as in docs/configuration.md. It reloads them when they change.
patches:
  - patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: separatrix, namespace: separatrix}
      data:
        settings.yaml: |
          prometheus:
            url: dns+http://prometheus-operated.monitoring:9090
