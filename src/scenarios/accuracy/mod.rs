//! How often the verdicts and figures are right, over random routes.

mod intervals;
mod mechanisms;
mod ordinary_life;
mod recovery;
mod stall;
mod storms;

/// Runs `case` on `count` × `ACCURACY_SCALE` seeds, from `ACCURACY_SEED`, on every core.
fn sample<T: Send>(count: u64, case: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let setting = |name| std::env::var(name).map_or(1, |value| value.parse::<u64>().unwrap());
    let (first, count) = (setting("ACCURACY_SEED") * 1_000_000, count * setting("ACCURACY_SCALE"));
    let (threads, case) = (std::thread::available_parallelism().unwrap().get(), &case);
    std::thread::scope(|scope| {
        let share = |thread| {
            scope.spawn(move || (first..first + count).skip(thread).step_by(threads).map(case).collect::<Vec<_>>())
        };
        (0..threads).map(share).collect::<Vec<_>>().into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// Prints and returns the share of `marks` that hold.
fn share(what: &str, marks: impl IntoIterator<Item = bool>) -> f64 {
    let (held, all) = marks.into_iter().fold((0, 0), |(held, all), mark| (held + u32::from(mark), all + 1));
    let share = f64::from(held) / f64::from(all);
    println!("{what}: {held} of {all} ({:.1}%)", 100.0 * share);
    share
}

/// The two ways in which `Spec::lab` watches a route.
const TRACKS: [&str; 2] = ["configured", "no configuration"];
