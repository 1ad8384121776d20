//! An HTTP service with a pool of connections to a real Postgres, which reports on that pool as HikariCP does.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Instant;

use super::http::{Server, free_address};
use super::process::Process;
use super::scratch::Scratch;

/// Mostly a wait, as for a disk, so that the capacity depends little on what else the machine is doing.
const QUERY: &str = "select pg_sleep(0.03 + 0.04 * random()) is not null and count(*) > 0 from pg_class;";
/// Postgres will not run as root.
const NOBODY: u32 = 65_534;

pub struct PooledService {
    pub server: Server,
    _postgres: Process,
    _files: Scratch,
}

/// A `psql` that stays connected, and ends when its input is closed.
struct Connection(Child);

impl Connection {
    fn ask(&mut self) -> bool {
        let mut answer = String::new();
        writeln!(self.0.stdin.as_mut().unwrap(), "{QUERY}").is_ok()
            && BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut answer).is_ok()
            && answer == "t\n"
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

fn program(name: &str, files: &Scratch) -> Command {
    let in_debian = glob::glob(&format!("/usr/lib/postgresql/*/bin/{name}")).unwrap().flatten().last();
    let mut command = Command::new(in_debian.unwrap_or(name.into()));
    if std::fs::metadata(files.path("")).unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(files.path("")).envs([
        ("PGHOST", &*files.path("")),
        ("PGUSER", "app"),
        ("PGDATABASE", "postgres"),
    ]);
    command
}

impl PooledService {
    pub fn start(pool_size: usize) -> Self {
        let files = Scratch::new();
        std::fs::set_permissions(files.path(""), PermissionsExt::from_mode(0o777)).unwrap();
        Process::start(program("initdb", &files).args(["--no-sync", "-A", "trust", "-U", "app", "data"]))
            .finish()
            .success();
        let flags = ["-D", "data", "-k", &files.path(""), "-c", "listen_addresses="];
        let mut postgres = Process::start(program("postgres", &files).args(flags));
        postgres.wait_for("Postgres", |process| process.stderr().contains("ready to accept").then_some(()));

        let (give_back, idle) = mpsc::channel();
        for _ in 0..pool_size {
            let mut psql = program("psql", &files);
            psql.arg("-AtqX").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            give_back.send(Connection(psql.spawn().unwrap())).unwrap();
        }
        let (idle, usage) = (Mutex::new(idle), Arc::new(Mutex::new((0.0, 0, 0))));
        let server = Server::start_parallel(free_address(), move |request| {
            if request.target() == "/metrics" {
                let (seconds, uses, in_use) = *usage.lock().unwrap();
                let all = [
                    ("max", pool_size as f64),
                    ("active", in_use.into()),
                    ("usage_seconds_sum", seconds),
                    ("usage_seconds_count", uses.into()),
                ];
                let line = |(name, value)| format!("hikaricp_connections_{name}{{pool=\"db\"}} {value}\n");
                return request.answer(200, &all.map(line).concat());
            }
            let mut connection: Connection = idle.lock().unwrap().recv().unwrap();
            usage.lock().unwrap().2 += 1;
            let (taken, is_answered) = (Instant::now(), connection.ask());
            let mut usage = usage.lock().unwrap();
            *usage = (usage.0 + taken.elapsed().as_secs_f64(), usage.1 + 1_u32, usage.2 - 1_u32);
            _ = give_back.send(connection);
            request.answer(if is_answered { 200 } else { 500 }, "");
        });
        Self { server, _postgres: postgres, _files: files }
    }
}
