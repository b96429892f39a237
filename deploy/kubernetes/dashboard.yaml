# The worker that also runs the paper index and serves the dashboard.
apiVersion: apps/v1
kind: Deployment
metadata: {name: paperwire-dashboard}
spec:
  replicas: 1
  strategy: {type: Recreate}  # one pod at a time can mount the volume
  selector:
    matchLabels: {app.kubernetes.io/name: paperwire, app.kubernetes.io/component: dashboard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: paperwire, app.kubernetes.io/component: dashboard}
    spec:
      containers:
        - name: paperwire
          image: paperwire
          args: [worker, --web-token-file, /etc/paperwire/web-token, --index-directory, /var/cache/paperwire]
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts: [{name: index, mountPath: /var/cache/paperwire}]
      volumes: [{name: index, persistentVolumeClaim: {claimName: paperwire-index}}]
---
# The index is rebuilt from the output topic if this volume is lost, so it needs no backup.
# SQLite needs block storage: do not use a storage class that is backed by NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: paperwire-index}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}  # enough for ten million papers
---
apiVersion: v1
kind: Service
metadata: {name: paperwire-dashboard}
spec:
  selector: {app.kubernetes.io/name: paperwire, app.kubernetes.io/component: dashboard}
  ports: [{name: http, port: 6066, targetPort: http}]
