//! The report and the recovery contract.

use crate::support::access_log::{STALL, START, ingress_nginx, json, simulate};
use crate::support::assert_contains;
use crate::support::browser::Browser;
use crate::support::process::run;
use crate::support::recording::{HOSTILE_NAME, Traffic, generate};
use crate::support::scratch::Scratch;

fn trigger_removed() -> String {
    format!("--trigger-removed={}", START + STALL.end as i64)
}

#[test]
fn the_exit_status_says_whether_recovery_came_in_time() {
    let scratch = Scratch::new();
    let log = scratch
        .write("access.log", ingress_nginx(&simulate(900.0, 4), "storm") + &ingress_nginx(&simulate(900.0, 1), "blip"));
    let rule = |route: &str, within: &str| {
        run(&["analyze", &log, "--route", route, &trigger_removed(), "--recover-within", within])
    };
    for (outcome, code, said) in [
        (rule("shop/blip", "1m"), 0, "shop/blip on ingress-nginx was serving again within"),
        (rule("shop/.*", "1m"), 3, "shop/storm on ingress-nginx was still failing"),
        (rule("shop/blip", "10m"), 1, "cannot tell"),
    ] {
        assert_eq!(outcome.code, Some(code), "{}", outcome.stderr);
        assert_contains(&outcome.stderr, said);
    }

    let blip = ingress_nginx(&simulate(900.0, 1), "blip");
    let holed = scratch.write("holed.log", blip.replace(" 499 ", " ? "));
    let outcome = run(&["analyze", &holed, &trigger_removed(), "--recover-within=1m"]);
    assert_eq!(outcome.code, Some(1));
    assert_contains(&outcome.stderr, "may be the failures");
    assert_contains(&run(&["analyze", &log, "--report", &holed]).failure(2), "would overwrite");

    let traffic = |time| if (START + 600..START + 900).contains(&time) { Traffic::STORM } else { Traffic::CALM };
    let (recording, report) =
        (scratch.write("metrics.om", generate("cart", START..START + 1500, 15, traffic)), scratch.path("report.html"));
    let rule = |within| {
        run(&["replay", "--input", &recording, &trigger_removed(), "--recover-within", within, "--report", &report])
            .code
    };
    assert_eq!([rule("6m"), rule("1m")], [Some(0), Some(3)]);
    // 80 requests a second were lost for five minutes, less the time that it takes to name a failure.
    for part in ["The recovery contract was broken", "Requests lost: about 23000."] {
        assert_contains(&scratch.read("report.html"), part);
    }
    assert_contains(&run(&["analyze", &log, "--recover-within=1m"]).failure(2), "--trigger-removed");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_report_is_one_page_that_tells_the_story() {
    let (scratch, browser) = (Scratch::new(), Browser::start());
    let log = scratch.write(
        "access.log",
        json(&simulate(900.0, 4), HOSTILE_NAME) + &json(&simulate(900.0, 1), "blip") + "secret nonsense\n",
    );
    let report = scratch.path("report.html");
    run(&["analyze", &log, "--report", &report, &trigger_removed()]).success();
    browser.open(&format!("file://{report}"));

    assert_eq!(browser.text("main > h1"), "2 incidents, of which 1 sustained itself");
    assert_eq!(browser.texts(".routes .name a"), [HOSTILE_NAME, "blip"]);
    assert!(browser.text(".notice").contains("1 line could not be read") && !browser.text("body").contains("nonsense"));
    assert_eq!(browser.text("#incident-1 .phases thead"), "BeforeDuring the triggerAfter the trigger");
    let goodput = browser.texts("#incident-1 .phases tbody tr:nth-child(2) td");
    assert_eq!((&*goodput[0], &*goodput[2]), ("45/s", "0/s"));
    assert_contains(&browser.text("#incident-1 .levers strong"), "Limit retries");
    assert_eq!(browser.texts("#incident-2 .timeline .badge"), ["Degraded", "Healthy"]);
    assert_eq!(
        browser
            .eval("[document.querySelectorAll('.goodput-plot').length, document.querySelectorAll('script, b').length]"),
        serde_json::json!([2, 0])
    );
    assert_eq!(browser.eval("performance.getEntriesByType('resource').length"), 0);
    assert_contains(&browser.text("#incident-1 .span"), "Stopped failing: still failing when the data ended.");
    browser.assert_fits_a_phone();
    browser.resize(320);
    assert_eq!(
        browser.eval("[...document.querySelectorAll('.routes td')].some(cell => cell.scrollWidth > cell.clientWidth)"),
        false
    );
    browser.assert_quiet_console();
}
