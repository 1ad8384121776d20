# /etc/separatrix/separatrix.yaml. Every key is in docs/configuration.md.
prometheus:
  url: http://127.0.0.1:9090

listen: 127.0.0.1:9797
# Alerts link to this. It works from your desk while `ssh -L 9797:127.0.0.1:9797 HOST` runs.
external_url: http://127.0.0.1:9797

# Put in your own figures, or leave out those that you do not know.
routes:
  - match: {route: app}
    workers: 16
    client_timeout: 1s
    client_attempts: 4
