# A role is reached only by the other roles, and its metrics from the namespace `monitoring`.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: heatbalance-roles
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: heatbalance }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: heatbalance }
      ports: [{ port: http }]
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports: [{ port: metrics }]
---
# Anyone may reach the gateway.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: heatbalance-gateway
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/component: gateway }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: http }]
