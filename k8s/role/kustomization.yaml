# What every role has. Each folder in ../roles gives it a name and a label.
resources: [deployment.yaml, service.yaml, scaling.yaml]
