# Written from src/notify/catalog.rs by `UPDATE=1 cargo test --lib the_chart_has_these_alerts`.
SeparatrixSustainingFailure:
  severity: "critical"
  trialSeverity: "warning"
  summary: "$subject went into a failure that does not end by itself."
SeparatrixDegraded:
  severity: "warning"
  trialSeverity: "warning"
  for: "5m"
  summary: "$subject is failing."
SeparatrixNearEdge:
  severity: "warning"
  trialSeverity: "warning"
  for: "2m"
  summary: "$subject has little margin left."
SeparatrixBlind:
  severity: "warning"
  trialSeverity: "warning"
  for: "5m"
  summary: "separatrix cannot read the gateways' metrics."
  description: "Polls are failing or find no route, so a retry storm may go unreported. The daemon's log has the error, and `separatrix doctor` says what is missing."
SeparatrixLimitReached:
  severity: "warning"
  trialSeverity: "warning"
  for: "2m"
  summary: "separatrix is leaving routes out, at its limit on $subject."
  description: "A storm on those routes would go unreported. The daemon's log says what to change."
