# Written from src/notify/catalog.rs and src/view/diagnosis.rs by
# `UPDATE=1 cargo test --lib the_chart_has_these_alerts`.
alerts:
  SeparatrixSustainingFailure:
    summary: "$subject went into a failure that does not end by itself$mechanism."
    suspectedSummary: "$subject may be in a failure that does not end by itself$mechanism."
    mechanisms: "client_retries|gateway_retries|backlog|cold_cache|ejection|contention"
  SeparatrixLoopConfirmed:
    summary: "$subject is confirmed to be held down by a loop$mechanism."
    mechanisms: "client_retries|gateway_retries|backlog|cold_cache|ejection|contention"
  SeparatrixOutage:
    summary: "$subject went down$mechanism."
    mechanisms: ".+"
  SeparatrixDegraded:
    summary: "$subject is failing$mechanism."
    mechanisms: ".+"
  SeparatrixNearEdge:
    summary: "$subject has little margin left."
  SeparatrixStandingRisk:
    summary: "$subject would not survive an ordinary mishap at its peak."
  SeparatrixBlind:
    severity: "warning"
    for: "5m"
    summary: "separatrix cannot read the gateways' metrics."
    description: "Polls are failing or find no route, so a retry storm may go unreported. The daemon's log has the error, and `separatrix doctor` says what is missing."
  SeparatrixLimitReached:
    severity: "warning"
    for: "2m"
    summary: "separatrix is leaving routes out, at its limit on $subject."
    description: "A storm on those routes would go unreported. The daemon's log says what to change."
  SeparatrixTeamConfigSetAside:
    severity: "warning"
    for: "2m"
    summary: "separatrix has set the configuration of team $subject aside."
    description: "Its routes are judged by the last good version or, after a restart, without one. The page and the daemon's log have the error."
loops: "client_retries|gateway_retries|backlog|cold_cache|ejection|contention"
titles:
  client_retries: "a retry storm from its clients"
  gateway_retries: "a retry storm from the gateway"
  backlog: "a backlog of dead requests"
  cold_cache: "a cold cache"
  ejection: "a restart or ejection loop"
  contention: "contention under load"
  slow_backend: "a slow backend or dependency"
  overload: "more demand than capacity"
  outage: "an outage"
checks:
  cut_and_refill: "To be sure, cut load and refill it in steps. A route that then stays up was held by a loop."
  backend_effort: "To be sure, look at the backend's CPU. In a loop it works flat out; waiting on a dependency, it idles."
  source_of_attempts: "To be sure, see whether the extra attempts come from the same clients, retrying, or from new ones."
  hit_ratio: "To be sure, look at the cache's hit ratio. A cold cache's fell before latency rose."
  restarts: "To be sure, see whether replicas keep restarting or leaving the gateway, or left just once."
  wait: "The next minute or two should settle it."
futile:
  client_retries: "A restart will not help: the retries fill the queue again at once."
  gateway_retries: "A restart will not help: the retries fill the queue again at once."
  backlog: "A longer queue or timeout will not help: it only holds more dead work."
  cold_cache: "More replicas or a restart will not help: they start cold, and the store is the limit."
  ejection: "A restart will not help: each replica that comes back takes the whole load, and falls."
  contention: "More threads or connections will not help: they add to the contention."
  slow_backend: "Shedding load or more replicas will not cure it."
  overload: "A restart will not help: it takes capacity away."
  outage: "Shedding load will not cure it."
