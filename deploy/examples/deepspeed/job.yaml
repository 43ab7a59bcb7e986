name: sum
framework: deepspeed
replicas: 2
command: [deepspeed, ranks.py]
