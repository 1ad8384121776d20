# The demo's alerts show on Alertmanager's page and go no further. For routing, see ../prometheus/alertmanager.yaml.
route:
  receiver: nobody
  group_by: [alertname, gateway, route, pool]

receivers:
  - name: nobody
