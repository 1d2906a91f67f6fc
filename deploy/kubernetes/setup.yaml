# Apply once in the Jobs' namespace: a place for the reports, and no network for the pods.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: kvbridge-reports
spec:
  # Every node writes to it. For a single node, ReadWriteOnce will do.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kvbridge-qualify
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kvbridge-qualify
  policyTypes: [Ingress, Egress]
