apiVersion: apps/v1
kind: Deployment
metadata: {name: paperwire-workers}
spec:  # scaling.yaml sets the replicas
  selector:
    matchLabels: {app.kubernetes.io/name: paperwire, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: paperwire, app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: paperwire
          image: paperwire
          args: [worker, --no-index]  # the dashboard's pod runs the index
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: paperwire-workers}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: paperwire, app.kubernetes.io/component: worker}
