//! `replay --input`, on files as they arrive from other people's machines.

use std::fs::File;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::assert_contains;
use crate::support::process::{Process, run, separatrix};
use crate::support::recording::{self, DEMO, DEMO_CONFIG, END, HOSTILE_NAME};
use crate::support::rows::{assert_same, replay, state};
use crate::support::scratch::Scratch;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_timeline_tells_the_demos_stories_with_reasons() {
    let scratch = Scratch::new();
    let timeline = run(&["replay", "--config", DEMO_CONFIG, "--input", &scratch.write("demo.om", &*DEMO)]).success();
    let story = |route: &str| -> Vec<&str> {
        let changes = timeline.lines().filter(|line| line.contains(&format!("{route} on edge: ")));
        changes.filter_map(|line| Some(line.split_once(" -> ")?.1)).collect()
    };
    assert_eq!(story("shop/catalog"), ["healthy"]);
    assert_eq!(story("shop/search"), ["healthy", "near_separatrix", "healthy"]);
    assert_eq!(story("shop/payments"), ["healthy", "degraded (outage, suspected)", "healthy"]);
    assert!(
        story("shop/checkout").ends_with(&["sustaining_failure (client_retries, confirmed)", "recovering", "healthy"]),
        "{timeline}"
    );
    assert_contains(&timeline, "-> sustaining_failure (client_retries, ");
    assert_contains(&timeline, "\n    Retries turn");
}

#[test]
fn encodings_and_line_endings_do_not_change_the_rows() {
    let (scratch, clean) = (Scratch::new(), recording::calm("cart"));
    let expected = replay(&["--input", &scratch.write("clean.om", &clean)]);
    assert_eq!(state(expected.last().unwrap()), "healthy");
    let (first_half, second_half) = clean.split_at(clean.len() / 2);
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let variants: [(&str, Vec<u8>); 7] = [
        ("crlf.om", clean.replace('\n', "\r\n").into()),
        ("bom.om", format!("\u{feff}{clean}").into()),
        ("blank-lines.om", format!("\n{}", clean.replace('\n', "\n \n\n")).into()),
        ("no-last-newline.om", clean.trim_end().into()),
        ("gzipped-but-not-named-so.om", gzip(&clean)),
        ("two-members.om.gz", [gzip(first_half), gzip(second_half)].concat()),
        ("all-at-once.om.gz", gzip(&windows)),
    ];
    for (name, content) in variants {
        let file = scratch.write(name, content);
        assert_eq!(run(&["replay", "--input", &file]).stderr, "", "{name}");
        assert_same(&replay(&["--input", &file]), &expected);
    }
}

#[test]
fn a_gzipped_save_can_be_piped_back_in() {
    let scratch = Scratch::new();
    let (calm, saved) = (scratch.write("calm.om", recording::calm("cart")), scratch.path("saved.om.gz"));
    let timeline = run(&["replay", "--input", &calm, "--save", &saved]).success();
    assert!(std::fs::read(&saved).unwrap().starts_with(&[0x1f, 0x8b]));
    let piped = Process::start(separatrix(&["replay", "--input", "-"]).stdin(File::open(saved).unwrap()));
    assert_eq!(piped.finish().success(), timeline);
}

#[test]
fn a_bad_recording_is_refused_with_its_file_and_line() {
    let (scratch, clean) = (Scratch::new(), recording::calm("cart"));
    let two_lines: String = clean.split_inclusive('\n').take(2).collect();
    let third_line = |line: &[u8]| [two_lines.as_bytes(), line, b"\n", END.as_bytes()].concat();
    let gzipped = gzip(&clean);
    let cases: [(Vec<u8>, &[&str]); 9] = [
        (third_line(b"up 1"), &["line 3: expected a timestamp"]),
        (third_line(b"up 1 1700000000000"), &["line 3: expected", "not milliseconds"]),
        (third_line(b"up one 1700000000"), &["line 3: expected"]),
        (third_line(b"up{job=\"edge} 1 1700000000"), &["line 3: expected"]),
        (third_line(b"up{job=\"caf\xe9\"} 1 1700000000"), &["line 3: expected", "UTF-8"]),
        (gzipped[..gzipped.len() / 2].to_vec(), &["line ", "cut short"]),
        (format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(), &["found UTF-16"]),
        (format!("up 1 1700000000\n{END}").into(), &["no metric of a known gateway"]),
        (Vec::new(), &["no metric of a known gateway"]),
    ];
    for (content, expected) in cases {
        let file = scratch.write("bad.om", content);
        let refusal = run(&["replay", "--input", &file]).failure(1);
        assert_contains(&refusal, &file);
        expected.iter().for_each(|part| assert_contains(&refusal, part));
    }
}

#[test]
fn a_recording_with_no_end_is_used_with_a_warning() {
    let scratch = Scratch::new();
    let outcome = run(&["replay", "--input", &scratch.write("cut.om", recording::calm("cart").replace(END, ""))]);
    assert_contains(&outcome.stderr, "cut.om does not end with `# EOF`");
    assert_contains(&outcome.success(), "unknown -> healthy");
}

#[test]
fn a_hostile_name_stays_text() {
    let scratch = Scratch::new();
    let (file, saved) = (scratch.write("hostile.om", recording::calm(HOSTILE_NAME)), scratch.path("saved.om"));

    let timeline = run(&["replay", "--input", &file]).success();
    assert_contains(&timeline, r"shop/a\u{1b}[2J\nFORGED\u{202e}");
    assert!(!timeline.contains(['\u{1b}', '\u{202e}']) && !timeline.contains("\nFORGED"), "{timeline:?}");

    let rows = replay(&["--input", &file, "--save", &saved]);
    assert!(rows.iter().all(|row| row["route"] == format!("shop/{HOSTILE_NAME}")), "{}", rows[0]);
    assert_same(&replay(&["--input", &saved]), &rows);
}
