apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: heatbalance
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: heatbalance }
  minReplicas: 2
  # Each process may take 16 connections to PostgreSQL.
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: AverageValue, averageValue: 750m }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: heatbalance
spec:
  maxUnavailable: 1
  selector: { matchLabels: {} }
