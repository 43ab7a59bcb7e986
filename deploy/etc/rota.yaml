# The controller's queues and policies. After a change: systemctl reload rotad
# The manual's queues.md has every field.
queues:
  default: {}
