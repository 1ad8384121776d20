use std::sync::Arc;

use super::*;
use crate::model::State::*;
use crate::model::time::MINUTE;
use crate::model::{AlertPolicy, Diagnosis, Mechanism};
use crate::notify::alert::Phase;
use crate::notify::wording::owned;
use crate::testing::{diagnosed, row};

const PAGE: &str = "SeparatrixSustainingFailure";

/// A ledger that takes a step every minute, with a healthy route beside those under test.
#[derive(Default)]
struct Watch {
    ledger: Ledger,
    time: Millis,
    alerting: Alerting,
    /// The ends that the last step posted.
    ended: Vec<Alert>,
}

impl Watch {
    fn run(&mut self, minutes: Millis, rows: &[Row]) -> Vec<Alert> {
        let (state_since, tuning) = (self.time + MINUTE, Tuning { step: MINUTE, ..Tuning::default() });
        let step = |_| {
            self.time += MINUTE;
            let all = rows.iter().cloned().chain([row("zzz", Healthy, 0)]);
            let snapshot = Snapshot {
                time: self.time,
                rows: all.map(|row| Row { time: self.time, state_since, ..row }).collect(),
            };
            self.ledger.observe(&snapshot, &tuning);
            let all = self.ledger.alerts(self.time, &snapshot, &Condition::default(), &tuning, &self.alerting);
            let firing;
            (self.ended, firing) = all.into_iter().partition(|alert| matches!(alert.phase, Phase::Ended { .. }));
            firing
        };
        (0..minutes).map(step).reduce(|_, last| last).unwrap()
    }

    fn names(&mut self, minutes: Millis, rows: &[Row]) -> Vec<String> {
        self.run(minutes, rows).iter().map(|alert| alert.labels["alertname"].clone()).collect()
    }
}

fn cart(state: State) -> [Row; 1] {
    [row("cart", state, 0)]
}

fn dark() -> [Row; 1] {
    [Row { stale: true, ..row("cart", Unknown, 0) }]
}

#[test]
fn a_page_lasts_until_the_route_is_seen_well() {
    let mut watch = Watch::default();
    let first = watch.run(1, &cart(SustainingFailure)).remove(0);
    assert_eq!((first.labels["alertname"].as_str(), first.labels["severity"].as_str()), (PAGE, "critical"));
    for rows in [&dark()[..], &[], &cart(Unknown), &cart(Degraded), &cart(Recovering)] {
        let alerts = watch.run(5, rows);
        assert!(
            matches!(&alerts[..], [same] if (&same.labels, same.since) == (&first.labels, first.since)),
            "{rows:?}"
        );
    }
    assert!(watch.names(1, &cart(Healthy)).is_empty());
    assert!(watch.names(9, &cart(Recovering)).is_empty(), "a recovery alone wakes nobody");
}

#[test]
fn a_page_with_no_verdict_says_so_and_ends_after_six_hours() {
    let mut watch = Watch::default();
    watch.run(1, &cart(SustainingFailure));
    let description = &watch.run(359, &[])[0].annotations["description"];
    assert!(description.starts_with("Last seen sustaining_failure, with no verdict since 1970-01-01T00:01:00Z."));
    assert!(watch.names(1, &[]).is_empty());
}

#[test]
fn a_warning_waits_and_outlasts_missing_data() {
    let mut watch = Watch::default();
    assert!(watch.names(5, &cart(Degraded)).is_empty());
    assert!(watch.names(9, &dark()).is_empty(), "silence does not ripen a blip");
    assert_eq!(watch.names(9, &cart(NearSeparatrix)), ["SeparatrixNearEdge"]);
    assert_eq!(watch.names(30, &dark()), ["SeparatrixNearEdge"]);
    assert_eq!(watch.names(6, &cart(Degraded)), ["SeparatrixDegraded", "SeparatrixNearEdge"]);
    assert!(watch.names(1, &cart(Healthy)).is_empty());
}

#[test]
fn a_pool_has_one_alert_for_each_owner() {
    let member = |name: &str, team: &str| {
        let mut row = row(name, SustainingFailure, 0);
        let profile = Arc::make_mut(&mut row.profile);
        profile.namespace = Some("shop".into());
        (profile.settings.pool, profile.settings.labels) = (Some("a&b".into()), owned([("team", team)]));
        row
    };
    let alerting = Alerting { trial: true, external_url: "http://here".into(), ..Alerting::default() };
    let alerts = Watch { alerting, ..Watch::default() }.run(1, &[member("a", "x"), member("b", "x"), member("c", "y")]);
    let labels = |team| {
        let place = [("pool", "a&b"), ("namespace", "shop"), ("route_namespace", "shop")];
        owned(place.into_iter().chain([("alertname", PAGE), ("severity", "warning"), ("team", team)]))
    };
    assert_eq!(alerts.iter().map(|alert| alert.labels.clone()).collect::<Vec<_>>(), [labels("x"), labels("y")]);
    assert_eq!(alerts[0].annotations["page_url"], "http://here/?scope=&pool=a%26b");
}

#[test]
fn blindness_is_reported_after_five_minutes_with_its_cause() {
    let mut ledger = Ledger::default();
    let mut at = |minute: Millis| {
        ledger.alerts(
            minute * MINUTE,
            &Snapshot::default(),
            &Condition { error: Some("refused"), ..Condition::default() },
            &Tuning::default(),
            &Alerting::default(),
        )
    };
    assert!(at(0).is_empty() && at(4).is_empty());
    assert!(at(5)[0].annotations["description"].contains("refused"));
}

/// A daemon that has just started, and finds the page that an earlier one raised for `cart`.
fn restarted(change: impl FnOnce(&mut Listed)) -> Watch {
    let alert = Watch::default().run(1, &cart(SustainingFailure)).remove(0);
    let mut listed = Listed { alert: Alert { phase: Phase::Held, ..alert }, lapses_at: 0, is_from_a_daemon: true };
    change(&mut listed);
    let mut watch = Watch { time: 2 * MINUTE, ..Watch::default() };
    watch.ledger.hear(Heard::AlreadyFiring(listed), &watch.alerting);
    watch
}

#[test]
fn a_page_from_before_a_restart_is_held_without_data_and_ends_only_on_good_news() {
    let mut watch = restarted(|_| {});
    for (rows, phase) in [(&[][..], Phase::Held), (&dark(), Phase::Held), (&cart(Degraded), Phase::Confirmed)] {
        let page = watch.run(60, rows).remove(0);
        assert_eq!((page.labels["alertname"].as_str(), page.since, page.phase), (PAGE, MINUTE, phase));
    }
    assert!(watch.names(2, &cart(Healthy)).is_empty() && watch.ended.len() == 2);
    assert!(restarted(|_| {}).names(360, &[]).is_empty(), "a deleted route goes quiet");
}

#[test]
fn a_page_with_earlier_labels_is_ended_but_that_of_a_rule_is_left_alone() {
    for is_from_a_daemon in [true, false] {
        let mut watch = restarted(|listed| {
            listed.alert.labels.insert("team".to_owned(), "old".to_owned());
            listed.is_from_a_daemon = is_from_a_daemon;
        });
        assert_eq!(watch.names(1, &dark()).len(), usize::from(is_from_a_daemon));
        assert!(watch.names(2, &cart(Healthy)).is_empty());
        assert_eq!(watch.ended.len(), usize::from(is_from_a_daemon));
    }
}

#[test]
fn a_page_that_another_daemon_has_ended_is_dropped_unless_the_storm_has_been_seen_since() {
    for (rows, expected) in [(dark(), 0), (cart(Recovering), 1)] {
        let mut watch = Watch::default();
        watch.run(1, &cart(SustainingFailure));
        let held = watch.run(1, &dark()).remove(0);
        watch.run(1, &rows);
        watch.ledger.hear(Heard::EndedElsewhere(held), &watch.alerting);
        assert_eq!(watch.names(1, &rows).len(), expected);
    }
}

#[test]
fn an_end_claims_that_the_route_is_well_only_while_that_is_seen() {
    let mut watch = Watch::default();
    watch.run(1, &cart(SustainingFailure));
    watch.run(2, &cart(Healthy));
    assert_eq!(watch.ended[0].phase, Phase::Ended { at: 2 * MINUTE, seen_well: Some(3 * MINUTE) });
    for rows in [dark(), cart(Degraded)] {
        watch.run(1, &rows);
        assert_eq!(watch.ended[0].phase, Phase::Ended { at: 2 * MINUTE, seen_well: None });
    }
}

#[test]
fn a_restart_that_ignores_the_route_ends_its_page() {
    let mut watch = restarted(|_| {});
    watch.ledger.disown(|id, _| id.route == "search");
    assert_eq!(watch.names(1, &[]), [PAGE]);
    watch.ledger.disown(|id, _| id.route == "cart");
    assert!(watch.names(2, &[]).is_empty() && watch.ended.len() == 1);
}

fn failing(route: &str, mechanism: Mechanism, certainty: Certainty, held_by: Option<&str>) -> Row {
    let held_by = held_by.map(|culprit| row(culprit, Unknown, 0).profile);
    diagnosed(route, Diagnosis { held_by, ..Diagnosis::new(mechanism, certainty) })
}

#[test]
fn a_new_diagnosis_rewords_the_page_and_a_confirmation_fires_beside_it_until_the_route_is_well() {
    use Certainty::*;
    use Mechanism::*;
    let mut watch = Watch::default();
    let first = watch.run(1, &[failing("cart", Backlog, Suspected, None)]);
    for (mechanism, certainty, alerts, words) in [
        (ColdCache, Suspected, 1, "may be in a failure that does not end by itself: probably a cold cache."),
        (ColdCache, Confirmed, 2, "went into a failure that does not end by itself: a cold cache."),
        (ColdCache, Suspected, 2, "went into a failure that does not end by itself: probably a cold cache."),
        (Outage, Confirmed, 2, "went into a failure that does not end by itself."),
    ] {
        let firing = watch.run(2, &[failing("cart", mechanism, certainty, None)]);
        assert_eq!((firing.len(), &firing[0].labels, firing[0].since), (alerts, &first[0].labels, first[0].since));
        assert_eq!(firing[0].annotations["summary"], format!("cart on edge {words}"));
        assert!(firing[0].annotations["description"].ends_with(&format!("#{}", mechanism.name())));
        assert_eq!(watch.ended, []);
    }
    assert!(watch.names(2, &cart(Healthy)).is_empty() && watch.ended.len() == 2);
    assert_eq!(watch.names(1, &[failing("cart", Backlog, Suspected, None)]), [PAGE], "the next one starts afresh");
}

fn stuck(route: &str, held_by: Option<&str>) -> Row {
    failing(route, Mechanism::ClientRetries, Certainty::Suspected, held_by)
}

fn paged(watch: &mut Watch, minutes: Millis, rows: &[Row]) -> Vec<String> {
    let pages = watch.run(minutes, rows).into_iter().filter(|alert| alert.labels["alertname"] == PAGE);
    pages.map(|alert| alert.labels["route"].clone()).collect()
}

#[test]
fn a_starved_route_is_only_warned_of_until_it_outlasts_its_culprit() {
    let mut watch = Watch::default();
    let firing = watch.run(6, &[stuck("a", None), stuck("b", Some("a"))]);
    let told: Vec<_> = firing.iter().map(|alert| (&*alert.labels["alertname"], &*alert.labels["route"])).collect();
    assert_eq!(told, [(PAGE, "a"), ("SeparatrixDegraded", "b")]);
    let let_go = [row("a", Recovering, 0), stuck("b", None)];
    assert_eq!(paged(&mut watch, 2, &let_go), ["a"]);
    assert_eq!(paged(&mut watch, 1, &let_go), ["a", "b"]);
    assert_eq!(paged(&mut watch, 9, &[stuck("a", None), stuck("b", Some("a"))]), ["a", "b"], "no false resolution");
}

#[test]
fn a_starved_route_pages_if_its_culprit_does_not() {
    let hung = failing("a", Mechanism::SlowBackend, Certainty::Confirmed, None);
    for (rows, expected) in [
        (vec![hung, stuck("b", Some("a"))], &["b"][..]),
        (vec![stuck("b", Some("gone"))], &["b"]),
        (vec![stuck("a", Some("b")), stuck("b", Some("a"))], &["a", "b"]),
    ] {
        assert_eq!(paged(&mut Watch::default(), 1, &rows), expected);
    }
}

fn with_policy(row: Row, kind: AlertKind, policy: AlertPolicy) -> Row {
    let mut profile = RouteProfile::clone(&row.profile);
    profile.settings.alerts.insert(kind, policy);
    Row { profile: Arc::new(profile), ..row }
}

const OFF: AlertPolicy = AlertPolicy { is_off: true, delay: None, severity: None };

/// What the rules are told of the first route.
fn alarms(watch: &Watch, rows: &[Row]) -> Vec<(AlertKind, String, AlarmStanding)> {
    let snapshot = Snapshot { time: watch.time, rows: vec![Row { time: watch.time, ..rows[0].clone() }] };
    let all = watch.ledger.alarms(&snapshot, &watch.alerting).into_iter().flat_map(|(_, alarms)| alarms);
    all.map(|alarm| (alarm.kind, alarm.severity.to_string(), alarm.standing)).collect()
}

#[test]
fn a_routes_policy_delays_reranks_and_ends_its_alert_for_posts_and_rules_alike() {
    let policy = AlertPolicy { is_off: false, delay: Some(10 * MINUTE), severity: Some("ticket".into()) };
    let rows = [with_policy(row("cart", NearSeparatrix, 0), AlertKind::NearEdge, policy)];
    let (mut watch, told) = (Watch::default(), |standing| [(AlertKind::NearEdge, "ticket".to_owned(), standing)]);
    assert_eq!((watch.run(10, &rows), alarms(&watch, &rows)), (vec![], told(AlarmStanding::Tolerated).into()));
    assert_eq!(watch.run(11, &rows)[0].labels["severity"], "ticket");
    assert_eq!(alarms(&watch, &rows), told(AlarmStanding::Firing));

    let off = [with_policy(rows[0].clone(), AlertKind::NearEdge, OFF)];
    assert!(watch.run(2, &off).is_empty() && watch.ended.len() == 1 && alarms(&watch, &off).is_empty());
}

#[test]
fn after_a_gap_the_rules_may_hold_a_page_but_not_start_it_again() {
    let mut watch = Watch::default();
    let mut page_after = |states: &[State]| {
        states.iter().for_each(|&state| _ = watch.run(1, &cart(state)));
        alarms(&watch, &cart(states[states.len() - 1]))[0].2
    };
    assert_eq!(page_after(&[SustainingFailure, Degraded]), AlarmStanding::Firing);
    assert_eq!(page_after(&[Unknown, Degraded, Recovering]), AlarmStanding::Tolerated);
    assert_eq!(page_after(&[SustainingFailure]), AlarmStanding::Firing);
}

#[test]
fn a_page_that_is_turned_off_ends_without_a_verdict() {
    let mut watch = Watch::default();
    watch.run(1, &cart(SustainingFailure));
    assert!(watch.run(1, &dark().map(|row| with_policy(row, AlertKind::SustainingFailure, OFF))).is_empty());
}

#[test]
fn a_culprit_whose_page_is_off_silences_nobody_elses() {
    let rows = [with_policy(stuck("a", None), AlertKind::SustainingFailure, OFF), stuck("b", Some("a"))];
    assert_eq!(paged(&mut Watch::default(), 1, &rows), ["b"]);
}

#[test]
fn an_outage_pages_once_it_has_lasted_and_until_the_route_is_well() {
    let (mut watch, down) = (Watch::default(), [Row { is_down: true, ..row("cart", Degraded, 0) }]);
    for rows in [&down, &cart(Degraded), &down] {
        assert_eq!(watch.run(3, rows), []);
    }
    let page = watch.run(1, &down).remove(0);
    assert_eq!((&*page.labels["alertname"], &*page.labels["severity"]), ("SeparatrixOutage", "critical"));
    assert_eq!(watch.names(1, &cart(Degraded)), ["SeparatrixOutage"]);
    assert_eq!(watch.run(1, &cart(Healthy)), []);
}

#[test]
fn a_risk_at_the_daily_peak_is_one_ticket_even_across_a_restart() {
    use crate::model::evidence::{Evidence, Fragility};
    let alerting = Alerting { urls: vec!["http://localhost:1".to_owned().try_into().unwrap()], ..Alerting::default() };
    let mut watch = Watch { alerting: alerting.clone(), ..Watch::default() };
    let evidence = vec![Evidence::Fragile(Fragility::Replica { replicas: 3.0, utilization_after: 1.1 })];
    let peak = [Row { evidence, ..row("cart", Healthy, 0) }];
    assert_eq!(watch.run(15, &peak), []);
    let ticket = watch.run(1, &peak).remove(0);
    assert!(
        ticket.labels["severity"] == "ticket" && ticket.annotations["description"].contains("one of its 3 replicas")
    );
    assert_eq!(alarms(&watch, &peak)[0].2, AlarmStanding::AtRisk(crate::model::Hazard::LostReplica));

    let mut restarted = Watch { alerting: alerting.clone(), time: watch.time, ..Watch::default() };
    let listed = Listed { alert: ticket.clone(), lapses_at: 0, is_from_a_daemon: true };
    restarted.ledger.hear(Heard::AlreadyFiring(listed), &alerting);
    for watch in [&mut watch, &mut restarted] {
        assert_eq!(watch.run(24 * 60, &cart(Healthy))[0].labels, ticket.labels);
        assert!(
            alarms(watch, &cart(Healthy)).is_empty()
                && watch.run(62, &cart(Healthy)).is_empty()
                && watch.ended.len() == 1
        );
    }
}
