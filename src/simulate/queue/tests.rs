use proptest::prelude::*;

use super::*;
use crate::simulate::Law;
use crate::simulate::guards::{Adaptive, Breaker, Codel};
use crate::testing::{assert_near, seeded};

fn replies(mut queue: Queue, seconds: f64, conditions: Conditions) -> Vec<Reply> {
    let mut all = Vec::new();
    queue.run_until(seconds, &conditions, &mut |reply| all.push(reply));
    all
}

fn share(replies: &[Reply], is_counted: impl Fn(&Reply) -> bool) -> f64 {
    replies.iter().filter(|reply| is_counted(reply)).count() as f64 / replies.len() as f64
}

fn patient() -> Clients {
    Clients::plain(1e6, 1, 0.0)
}

/// About a million, with a mean service time of 1.
fn steady(workers: usize, service_scv: f64, law: Law, load: f64) -> Vec<Reply> {
    let backend = Backend { law, ..Backend::plain(workers, 1.0, service_scv, usize::MAX) };
    replies(Queue::new(backend, patient(), 1), 1e6 / workers as f64 / load, Conditions::at_load(load))
}

fn mean_latency(replies: &[Reply]) -> f64 {
    replies.iter().map(|reply| reply.latency_seconds).sum::<f64>() / replies.len() as f64
}

#[test]
fn one_worker_matches_the_exact_results() {
    assert_near(mean_latency(&steady(1, 1.0, Law::Gamma, 0.5)), 2.0, 0.01);
    assert_near(mean_latency(&steady(1, 1.0, Law::Gamma, 0.8)), 5.0, 0.03);
    // Pollaczek–Khinchine. M/D/1 with 100 ms of work every 120 ms waits 250 ms.
    assert_near(mean_latency(&steady(1, 0.0, Law::Gamma, 100.0 / 120.0)) - 1.0, 2.5, 0.03);
    assert_near(mean_latency(&steady(1, 0.5, Law::LogNormal, 0.5)), 1.75, 0.02);
}

#[test]
fn many_workers_wait_as_often_as_erlang_says() {
    for (workers, chance) in [(2, 0.7111), (16, 0.3049)] {
        assert_near(mean_latency(&steady(workers, 1.0, Law::Gamma, 0.8)) - 1.0, chance / (0.2 * workers as f64), 0.06);
    }
}

#[test]
fn a_limit_on_requests_in_flight_refuses_as_erlangs_loss_formula_says() {
    // Four erlangs offered to five servers, whatever the law of service.
    let guards = Guards { max_in_flight: Some(5), ..Guards::default() };
    let all =
        replies(Queue::guarded(Backend::plain(5, 1.0, 0.3, 9), patient(), guards, 1), 5e4, Conditions::at_load(0.8));
    assert_near(share(&all, |reply| reply.status == Reply::REFUSED), 0.1991, 0.02);
}

#[test]
fn a_full_buffer_loses_its_share_by_refusing_or_by_hanging() {
    // M/M/1/K with room for four in all loses (1 − ρ) ρ⁴ / (1 − ρ⁵).
    for (when_full, status) in [(WhenFull::Refuse, Reply::REFUSED), (WhenFull::Hang, Reply::ABANDONED)] {
        let backend = Backend { when_full, ..Backend::plain(1, 1.0, 1.0, 3) };
        let all = replies(Queue::new(backend, Clients::plain(100.0, 1, 0.0), 1), 3e5, Conditions::at_load(0.8));
        assert_near(share(&all, |reply| reply.status == status), 0.1218, 0.03);
    }
}

#[test]
fn a_timeout_in_the_queue_with_free_drops_loses_barrers_share() {
    // M/M/1 with a patience of τ loses (1 − ρ) ρ e / (1 − ρ² e), where e = exp(−(1 − ρ) τ).
    let backend = Backend { drop_seconds: Some(0.0), ..Backend::plain(1, 1.0, 1.0, usize::MAX) };
    let clients = Clients { timeout_covers: TimeoutCovers::Queue, ..Clients::plain(2.0, 1, 0.0) };
    let (all, e) = (replies(Queue::new(backend, clients, 1), 3e5, Conditions::at_load(0.8)), (-0.4_f64).exp());
    assert_near(share(&all, |reply| reply.status == Reply::ABANDONED), 0.16 * e / (1.0 - 0.64 * e), 0.03);
}

#[test]
fn while_everything_fails_clients_amplify_as_their_policy_says() {
    let plain = Clients::plain(1.0, 4, 0.1);
    let policies = [
        (plain, 4.0),
        (Clients { attempts: 100, retry_share: 0.9, ..plain }, 10.0),
        (Clients { retry_budget: Some(0.2), ..plain }, 1.2),
    ];
    for (clients, amplification) in policies {
        let broken = Conditions { error_share: 1.0, ..Conditions::at_load(0.5) };
        let all = replies(Queue::new(Backend::plain(1, 0.01, 1.0, 9), clients, 1), 1000.0, broken);
        assert_near(share(&all, |reply| reply.is_last).recip(), amplification, 0.02);
        assert_near(clients.most_amplification(), amplification, 1e-4);
    }
}

#[test]
fn backoff_doubles_up_to_its_cap_and_jitter_halves_it() {
    let clients = Clients { arrival_scv: 0.0, backoff_cap_seconds: Some(5.0), ..Clients::plain(1.0, 5, 1.0) };
    let one_in_100_seconds = Conditions { error_share: 1.0, ..Conditions::at_load(0.01) };
    let run =
        |clients, seconds| replies(Queue::new(Backend::plain(1, 1.0, 1.0, 9), clients, 1), seconds, one_in_100_seconds);
    let times: Vec<f64> = run(clients, 100.0).iter().map(|reply| reply.time_seconds).collect();
    assert_eq!(times, [50.0, 51.0, 53.0, 57.0, 62.0]);
    let jittered = run(Clients { jitter: true, ..clients }, 1e6);
    let spans = jittered.chunks(5).map(|request| request[4].time_seconds - request[0].time_seconds);
    assert_near(spans.sum::<f64>() / 1e4, 6.0, 0.02);
}

#[test]
fn a_stall_holds_work_back_and_no_longer() {
    let mut queue = Queue::new(Backend::plain(2, 0.1, 0.0, 99), Clients { arrival_scv: 0.0, ..patient() }, 1);
    queue.stall(3.0);
    let times: Vec<f64> =
        replies(queue, 3.45, Conditions::at_load(0.05)).iter().map(|reply| reply.time_seconds).collect();
    assert_eq!(times, [3.1, 3.1, 3.2]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_request_ends_once_whatever_guards_it(chosen: [bool; 10], workers in 1..5usize, load in 0.3..3.0f64, seed: u64) {
        let guards = Guards {
            rate_limit: None,
            max_in_flight: chosen[0].then_some(9),
            max_wait_seconds: chosen[1].then_some(0.3),
            breaker: chosen[2].then_some(Breaker { failure_share: 0.5, open_seconds: 2.0 }),
            codel: chosen[3].then_some(Codel { target_seconds: 0.1, interval_seconds: 0.5 }),
            adaptive_concurrency: chosen[4].then_some(Adaptive { target_seconds: 0.2, interval_seconds: 0.5, max_in_flight: 30 }),
        };
        let when_full = if chosen[5] { WhenFull::Hang } else { WhenFull::Refuse };
        let backend = Backend { when_full, drop_seconds: chosen[6].then_some(0.01), ..Backend::plain(workers, 0.1, 1.0, 40) };
        let clients = Clients { arrival_scv: 0.0, jitter: chosen[7], retry_refusals: chosen[8], ..Clients::plain(0.5, 3, 0.1) };
        let (mut queue, mut ended, mut clock) = (Queue::guarded(backend, clients, guards, seed), 0.0, 0.0);
        let mut log = |reply: Reply| {
            assert!(reply.time_seconds >= clock && reply.latency_seconds <= 0.5 + 1e-9);
            (clock, ended) = (reply.time_seconds, ended + f64::from(reply.is_last));
        };
        queue.stall(f64::from(chosen[9]));
        queue.run_until(20.0, &Conditions::at_load(load), &mut log);
        queue.run_until(99.0, &Conditions::at_load(0.0), &mut log);
        prop_assert_eq!(ended, (20.0 * load * backend.capacity_rate()).round());
        prop_assert_eq!((queue.busy, queue.waiting.len()), (0, 0));
    }
}

/// The share of attempts that are served from `start` to `end` seconds.
fn served_share(queue: &mut Queue, [start, end]: [f64; 2], conditions: Conditions) -> f64 {
    let (mut served, mut all) = (0, 0);
    queue.run_until(start, &conditions, &mut |_| {});
    queue.run_until(end, &conditions, &mut |reply| {
        (served, all) = (served + u32::from(reply.status == Reply::SERVED), all + 1);
    });
    f64::from(served) / f64::from(all)
}

#[test]
fn a_cache_keeps_its_hit_ratio_and_stays_cold_only_if_the_store_cannot_take_the_misses() {
    let cache = Some(crate::simulate::Cache { hit_ratio: 0.8, ttl_seconds: 100.0 });
    for (load, comes_back) in [(0.15, true), (0.6, false)] {
        let backend = Backend { cache, ..Backend::plain(4, 0.1, 0.5, 200) };
        let (mut queue, calm) = (Queue::new(backend, Clients::plain(1.0, 1, 0.0), 1), Conditions::at_load(load));
        assert!(served_share(&mut queue, [0.0, 600.0], calm) > 0.999);
        assert_near(queue.meters.hits / (queue.meters.hits + queue.meters.misses), 0.8, 0.02);

        queue.run_until(601.0, &Conditions { is_flushing: true, ..calm }, &mut |_| {});
        assert_eq!(served_share(&mut queue, [900.0, 1000.0], calm) > 0.9, comes_back);
    }
}

#[test]
fn lost_replicas_take_their_workers_and_probes_keep_the_rest_down() {
    let plain = Backend { replicas: 4, drop_seconds: Some(0.0), ..Backend::plain(8, 0.1, 0.5, 10) };
    let (calm, clients) = (Conditions::at_load(0.7), Clients::plain(2.0, 1, 0.0));
    let halved = Conditions { lost_replicas: 2, ..calm };
    assert_near(served_share(&mut Queue::new(plain, clients, 1), [10.0, 300.0], halved), 0.5 / 0.7, 0.03);

    for (probes, comes_back) in [(None, true), (Some(crate::simulate::Probes::default()), false)] {
        let mut queue = Queue::new(Backend { probes, queue_limit: 400, drop_seconds: None, ..plain }, clients, 1);
        queue.run_until(200.0, &halved, &mut |_| {});
        assert_eq!(served_share(&mut queue, [600.0, 900.0], calm) > 0.9, comes_back);
    }
}
