apiVersion: v2
name: rota
description: Rota's controller, with a volume for its log and a namespace for its jobs
version: 0.1.0
appVersion: 0.1.0
