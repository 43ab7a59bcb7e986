x-small: &small
  resources: {cpu: 250m, memory: 1.5Gi}
name: 学習
priority: 150
after: [12, 3]
retries: 3
backoff: 250ms
timeLimit: 01:30:00
deadline: 2d
stop: {signal: sigusr1, grace: 1m}
timeWarning: {signal: usr2, before: 5m}
stallLimit: 20m
nodeSelector: {zone: west}
excludeNodes: n1, n2
within: rack
retryRules:
  - {exitCodes: 75, action: free}
  - {reasons: [OutOfMemory], action: fail}
onEnd: ./notify
endpoints: [ssh, "api:8000", {kind: tensorboard, role: board, directory: logs}]
roles:
  worker:
    replicas: 2
    command: |
      prepare
      train
    resources: {gpu: 2, gpuType: A100, tpu: 1}
    env: {MODE: 'no'}
  board:
    <<: *small
    command: [board, --port, $(ROTA_PORT_WEB)]
    ports: [web]
    expand: true
    daemon: true
