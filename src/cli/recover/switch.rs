//! Sets a limit through the user's command, or tells the user to.

use std::process::Stdio;
use std::sync::Arc;

use tokio::process::Command;

use crate::model::time::{seconds, to_duration};
use crate::model::words::{duration, significant};
use crate::model::{Figure, Millis, RouteProfile, Row};
use crate::view::recovery;

pub struct Switch {
    /// `None` if a person does it.
    command: Option<String>,
    timeout: Millis,
    profile: Arc<RouteProfile>,
    /// The part of a limit that each gateway instance is given.
    each_share: f64,
    /// For the snippet that a lift is given, which says what to remove.
    last_rate: f64,
}

impl Switch {
    pub fn new(command: Option<String>, timeout: Millis, row: &Row) -> Self {
        let advised = row.figures.value(Figure::AdmitRatePerInstance).zip(row.figures.value(Figure::AdmitRate));
        let each_share = advised.map_or(1.0 / row.serving_instances.max(1) as f64, |(each, all)| each / all);
        Self { command, timeout, profile: row.profile.clone(), each_share, last_rate: 1.0 }
    }

    /// Gives every instance the whole limit, since any one of them may have all the traffic.
    pub fn undivided(self) -> Self {
        Self { each_share: 1.0, ..self }
    }

    pub fn is_by_hand(&self) -> bool {
        self.command.is_none()
    }

    pub fn words(&self, rate: f64) -> String {
        recovery::limit(rate, self.each_share * rate)
    }

    /// The gateway's own form of the limit, and a note on it.
    pub fn snippet(&self, rate: f64) -> Option<(String, String)> {
        recovery::snippet(&self.profile, self.each_share * rate).map(|snippet| (snippet.text, snippet.note))
    }

    /// Names reach the command only here, so its shell never parses them.
    fn environment(&self, rate: Option<f64>) -> [(&'static str, String); 7] {
        let text = |share: f64| rate.map(|rate| significant(share * rate, 4).to_string()).unwrap_or_default();
        let id = &self.profile.id;
        [
            ("ROUTE", id.route.clone()),
            ("GATEWAY", id.gateway.clone()),
            ("SCOPE", id.scope.clone()),
            ("ROUTE_NAMESPACE", self.profile.namespace.clone().unwrap_or_default()),
            ("ADMIT_RATE", text(1.0)),
            ("ADMIT_RATE_PER_INSTANCE", text(self.each_share)),
            ("SNIPPET", self.snippet(rate.unwrap_or(self.last_rate)).map(|(text, _)| text).unwrap_or_default()),
        ]
    }

    /// What a person can type to lift the limit. The command itself is left out, as it may hold a secret.
    pub fn how_to_lift(&self) -> String {
        if self.is_by_hand() {
            return "To lift it, take out what you added to the gateway.".to_owned();
        }
        let given = self.environment(None).into_iter().filter(|(name, _)| *name != "SNIPPET");
        let words: Vec<_> = given.map(|(name, value)| format!("{name}={}", recovery::quoted(&value))).collect();
        format!("To lift it, run the --apply command with this in its environment: {}", words.join(" "))
    }

    pub async fn set(&mut self, rate: Option<f64>) -> Result<(), String> {
        self.last_rate = rate.unwrap_or(self.last_rate);
        let Some(line) = &self.command else { return Ok(()) };
        let mut command = Command::new("sh");
        command.args(["-c", line]).envs(self.environment(rate)).stdin(Stdio::null()).stdout(std::io::stderr());
        // In a group of its own, Ctrl-C does not cut it off half done, and all of it can be ended.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.kill_on_drop(true).spawn().map_err(|error| format!("cannot run sh: {error}"))?;
        match tokio::time::timeout(to_duration(self.timeout), child.wait()).await {
            Ok(Ok(status)) if status.success() => Ok(()),
            Ok(Ok(status)) => Err(format!("the --apply command failed ({status})")),
            Ok(Err(error)) => Err(format!("the --apply command was lost: {error}")),
            Err(_) => {
                #[cfg(unix)]
                if let Some(group) = child.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed())) {
                    _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
                }
                Err(format!("the --apply command was ended after {}", duration(seconds(self.timeout))))
            }
        }
    }
}
