//! Output files are written whole or not at all, and never at the cost of another file.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::support::process::{run, separatrix};
use crate::support::scratch::Scratch;
use crate::support::{assert_contains, recording};

const BEFORE: &str = "from before\n";

fn with_recording() -> (Scratch, String) {
    let scratch = Scratch::new();
    let input = scratch.write("calm.om", recording::calm("cart"));
    (scratch, input)
}

fn names(scratch: &Scratch) -> Vec<String> {
    let entries = fs::read_dir(scratch.path("")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_file_of_another_kind_is_spared_under_any_name() {
    let (scratch, input) = with_recording();
    let log = scratch.write("site.html.log", BEFORE);
    for (flag, link) in [("--save", "latest.om"), ("--report", "latest.html")] {
        symlink(&log, scratch.path(link)).unwrap();
        for path in [&log, &scratch.path(link)] {
            assert_contains(&run(&["replay", "--input", &input, flag, path]).failure(2), "would overwrite");
        }
    }
    assert_eq!(scratch.read("site.html.log"), BEFORE);
}

#[test]
fn an_output_is_neither_the_input_nor_another_output() {
    let (scratch, input) = with_recording();
    let (link, both) = (scratch.path("link.om"), scratch.path("both"));
    symlink("calm.om", &link).unwrap();
    for outputs in [&["--save", &link][..], &["--save", &both, "--report", &both]] {
        assert_contains(&run(&[&["replay", "--input", &input], outputs].concat()).failure(2), "uses it too");
    }
    let mut piped = separatrix(&["replay", "--input", "-", "--save", &input]);
    assert_eq!(piped.stdin(File::open(&input).unwrap()).output().unwrap().status.code(), Some(2));
}

#[test]
fn the_file_behind_a_link_is_replaced_only_on_success_and_keeps_its_mode() {
    let (scratch, input) = with_recording();
    let (kept, link) = (scratch.write("kept.om", BEFORE), scratch.path("latest"));
    fs::set_permissions(&kept, Permissions::from_mode(0o640)).unwrap();
    symlink("kept.om", &link).unwrap();
    run(&["replay", "--input", &input, "--route", "mistyped", "--save", &link]).failure(1);
    assert_eq!(scratch.read("kept.om"), BEFORE);
    run(&["replay", "--input", &input, "--save", &link]).success();
    assert!(scratch.read("kept.om").ends_with("# EOF\n") && fs::read_link(&link).is_ok());
    assert_eq!(fs::metadata(&kept).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_dangling_link_is_followed_and_a_recording_is_known_by_its_content() {
    let (scratch, input) = with_recording();
    symlink("today.gz", scratch.path("latest")).unwrap();
    for _ in 0..2 {
        run(&["replay", "--input", &input, "--save", &scratch.path("latest")]).success();
    }
    assert_eq!(fs::read(scratch.path("today.gz")).unwrap()[..2], [0x1f, 0x8b]);
}

#[test]
fn standard_output_is_written_in_place_wherever_it_leads() {
    let (scratch, input) = with_recording();
    let out = File::options().append(true).open(scratch.write("out.txt", BEFORE)).unwrap();
    let mut command = separatrix(&["replay", "--input", &input, "--save", "/dev/stdout"]);
    assert!(command.stdout(out).stderr(Stdio::null()).status().unwrap().success());
    let text = scratch.read("out.txt");
    assert!(text.starts_with(BEFORE) && text.contains("healthy") && text.ends_with("# EOF\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_that_is_refused_or_killed_halfway_leaves_nothing() {
    let (scratch, input) = with_recording();
    let saved = scratch.write("saved.om", BEFORE);
    // Past this size the kernel sends a signal. If that is ignored, the write fails as on a full disk.
    for (prelude, status) in [("ulimit -c 0", None), ("trap '' XFSZ", Some(1))] {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{prelude}; ulimit -f 1; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_separatrix")]);
        assert_eq!(shell.args(["replay", "--input", &input, "--save", &saved]).output().unwrap().status.code(), status);
        assert_eq!(names(&scratch), ["calm.om", "saved.om"]);
        assert_eq!(scratch.read("saved.om"), BEFORE);
    }
}
