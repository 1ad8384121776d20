//! Runs `separatrix replay`, and holds its rows against what is expected.

use std::ops::RangeInclusive;
use std::process::Command;

use serde_json::Value;

/// Gateway, route, state, arrivals and goodput per second, and latency in seconds.
pub type Expected<'a> = (&'a str, &'a str, &'a str, f64, f64, f64);

pub struct Replay {
    rows: Vec<Value>,
    pub log: String,
}

impl Replay {
    pub fn of(recording: &[u8], config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("metrics"), recording).unwrap();
        std::fs::write(folder.path().join("config.yaml"), config).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_separatrix"))
            .args(["replay", "--input", "metrics", "--config", "config.yaml", "--output", "jsonl"])
            .current_dir(&folder)
            .env_clear()
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "{log}");
        let rows = serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
        Self { rows, log }
    }

    pub fn last(&self, route: &str) -> &Value {
        self.rows.iter().rfind(|row| row["route"] == route).unwrap_or_else(|| panic!("no route {route}"))
    }

    /// A route's rows, by seconds since its first.
    pub fn during(&self, route: &str, seconds: RangeInclusive<u64>) -> Vec<&Value> {
        let rows = || self.rows.iter().filter(|row| row["route"] == route);
        let time = |row: &Value| row["time"].as_u64().unwrap();
        let first = rows().next().map_or(0, time);
        let found: Vec<_> = rows().filter(|row| seconds.contains(&(time(row) - first))).collect();
        assert!(!found.is_empty(), "no rows for {route} in {seconds:?}");
        found
    }

    #[track_caller]
    pub fn assert_state(&self, route: &str, seconds: RangeInclusive<u64>, state: &str) {
        for row in self.during(route, seconds) {
            assert_eq!(row["state"], state, "{row}");
        }
    }

    /// The last step has these routes and no others. A name of the form `namespace/name` implies its namespace.
    #[track_caller]
    pub fn assert_routes(&self, expected: &[Expected<'_>]) {
        assert!(!self.log.contains("left out"), "{}", self.log);
        let end = self.rows.last().map(|row| &row["time"]);
        let rows: Vec<_> = self.rows.iter().filter(|row| Some(&row["time"]) == end).collect();
        let mut found: Vec<_> = rows.iter().map(|row| (row["gateway"].as_str(), row["route"].as_str())).collect();
        let mut wanted: Vec<_> = expected.iter().map(|&(gateway, route, ..)| (Some(gateway), Some(route))).collect();
        found.sort();
        wanted.sort();
        assert_eq!(found, wanted);

        for &(gateway, route, state, arrivals, goodput, latency) in expected {
            let row = rows.iter().find(|row| row["gateway"] == gateway && row["route"] == route).unwrap();
            let namespace = route.split_once('/').map(|(namespace, _)| namespace).filter(|name| !name.is_empty());
            assert_eq!((row["state"].as_str(), row["route_namespace"].as_str()), (Some(state), namespace), "{row}");
            for (field, value) in [("arrival_rate", arrivals), ("goodput_rate", goodput), ("latency_seconds", latency)]
            {
                assert_near(row, field, value, 0.002);
            }
        }
    }
}

#[track_caller]
pub fn assert_near(row: &Value, field: &str, expected: f64, tolerance: f64) {
    let is_near = row[field].as_f64().is_some_and(|found| (found - expected).abs() <= tolerance * expected);
    assert!(is_near, "expected {field} near {expected}, found {} in {row}", row[field]);
}
