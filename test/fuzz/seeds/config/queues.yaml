x-team: &team
  members: [ada, bob]
  admins: bob
scheduler:
  policies: [fair-share, backfill, pack-mix, preempt]
  fairShareHalfLife: 12h
  maxOvertakes: 10
quarantine: {after: 3, most: 2}
volumes: {work: /mnt/work, sets: "files:/export", models: "blob:models"}
queues:
  default:
    mounts: ["sets:/data:ro"]
    allowMounts: {hostPaths: [/mnt], nfs: ["files:/export"], stores: true}
  research:
    <<: *team
    quota: {cpu: 0.5, gpu: 24, memory: 2Ti, licence: 2}
    gpusPerUser: 16
    gpuType: A100
    onEnd: ./notify
    env: {CACHE: /data/cache}
    multiPodEnv: {INTERFACE: ib0}
