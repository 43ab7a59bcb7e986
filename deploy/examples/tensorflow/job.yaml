name: step
framework: tensorflow
replicas: 2
command: [python3, step.py]
