# What the owners of the demo's routes would know. Their sizes come from the simulated cluster's own metrics.
routes:
  - match: {route_namespace: shop}
    client_timeout: 1.5s
    client_attempts: 3
  - match: {route: shop/(prices|accounts)}
    client_attempts: 1
