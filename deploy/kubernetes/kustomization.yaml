# Set the image and the broker below, then run `kubectl apply -k deploy/kubernetes`. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml, dashboard.yaml, scaling.yaml]
images:
  - {name: paperwire, newName: registry.example.org/paperwire, newTag: "0.1.0"}
configMapGenerator:
  - name: paperwire
    literals:
      - PAPERWIRE_BROKER=kafka.default.svc:9092  # includes the namespace, since KEDA runs in another
      - PAPERWIRE_INPUT_TOPIC=papers.new
      - PAPERWIRE_GROUP=paperwire
replacements:
  - source: {kind: ConfigMap, name: paperwire, fieldPath: data.PAPERWIRE_BROKER}
    targets: [{select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.bootstrapServers]}]
  - source: {kind: ConfigMap, name: paperwire, fieldPath: data.PAPERWIRE_INPUT_TOPIC}
    targets: [{select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.topic]}]
  - source: {kind: ConfigMap, name: paperwire, fieldPath: data.PAPERWIRE_GROUP}
    targets: [{select: {kind: ScaledObject}, fieldPaths: [spec.triggers.0.metadata.consumerGroup]}]
patches:
  - {path: pod.yaml, target: {kind: Deployment}}
