# Needs KEDA, which reads the lag from Kafka itself.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: paperwire-workers}
spec:
  scaleTargetRef: {name: paperwire-workers}
  minReplicaCount: 1
  maxReplicaCount: 23  # with the dashboard's worker, one for each of 24 partitions
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 600}  # every change pauses the group for a rebalance
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: from-kustomization
        topic: from-kustomization
        consumerGroup: from-kustomization
        lagThreshold: "500000"  # one worker per 500,000 records of lag, which is about a minute of work
        offsetResetPolicy: earliest
