//! `separatrix demo`

use std::io::{self, Write};
use std::path::PathBuf;

use super::failure::Failure;
use super::save::{Kind, SaveFile};
use super::settings::{Settings, flag};
use crate::config::Layer;
use crate::daemon::{self, DemoFeed};
use crate::model::Snapshot;
use crate::simulate::Demo;
use crate::source::Recording;
use crate::view::{Changes, text};

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve verdicts [default: 127.0.0.1:9797]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Another seed gives other requests, and the same stories
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Write an hour of the fleet's metrics for `replay --input`, and exit
    #[arg(long, value_name = "FILE", conflicts_with = "listen")]
    save: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let settings = Settings::new(None, [flag("--listen", "listen", args.listen)]);
    let config = settings.over(Layer::yaml("the demo's settings", Demo::CONFIG)?).start()?;
    let now = daemon::now();
    if let Some(path) = args.save {
        let (file, mut recording) = (SaveFile::create(path, Kind::Recording)?, Recording::default());
        Demo::new(args.seed, now, Demo::CYCLE).run_until(now, &mut recording);
        return file.write(|out| recording.write(out));
    }
    let (mut changes, mut is_first) = (Changes::default(), true);
    let announce = |snapshot: &Snapshot| {
        let (out, changes) = (&mut io::stdout().lock(), changes.since_last(snapshot));
        // The endpoints are still of use after the terminal has gone.
        let _ = match std::mem::take(&mut is_first) {
            true => opening(out, snapshot),
            false => changes.iter().try_for_each(|change| text::change(out, change)),
        };
    };
    let feed = DemoFeed::new(Demo::new(args.seed, now, Demo::OPENING), &config);
    Ok(daemon::run(config, feed, None, announce).await?)
}

fn opening(out: &mut impl Write, snapshot: &Snapshot) -> io::Result<()> {
    writeln!(out, "\nSeven simulated routes, 40 minutes in:\n")?;
    text::overview(out, &snapshot.rows)?;
    writeln!(
        out,
        "\nIn about a minute someone sheds load at shop/checkout. Changes appear below, and on the page; Ctrl-C stops.\n"
    )
}
