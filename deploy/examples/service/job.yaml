# Each pod has a port of its own: `rota endpoint list JOB`. For more: `rota scale JOB worker=3`.
name: web
kind: service
endpoints: [{name: http}]
command: exec python3 -m http.server --bind 127.0.0.1 "$ROTA_PORT_HTTP"
