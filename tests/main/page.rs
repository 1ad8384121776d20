//! The page, in a real browser.

use serde_json::json;

use crate::support::assert_contains;
use crate::support::browser::Browser;
use crate::support::daemon::Daemon;
use crate::support::fleet::{FAST_CONFIG, Fleet, wait_for_healthy};
use crate::support::recording::HOSTILE_NAME;
use crate::support::scratch::Scratch;
use crate::support::time::wait_until;

const NAMES: &str = ".routes .name a";
/// As WebDriver spells them.
const ENTER: &str = "\u{e007}";
const LEFT: &str = "\u{e012}";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_demo_leads_from_the_worst_route_to_its_limit() {
    let browser = Browser::start();
    let daemon = Daemon::start(&["demo"]);
    browser.open(&format!("http://{}/", daemon.address));
    assert_eq!(browser.text("h1"), "3 routes are in a failure that sustains itself");
    assert_eq!(browser.texts(NAMES)[..3], ["shop/checkout", "shop/prices", "shop/accounts"]);
    assert_eq!(
        browser.texts(".routes .badge")[2..],
        ["Sustaining failure", "Degraded", "Degraded", "Near the edge", "Healthy"]
    );
    assert_eq!(browser.texts(".routes strong")[1], "Confirmed: a cold cache.");
    let shapes = "new Set([...document.querySelectorAll('.tile path')].map(path => path.getAttribute('d'))).size";
    assert_eq!(browser.eval(shapes), 6, "each state has its own shape");
    assert_eq!(
        browser.eval(
            "[...document.querySelectorAll('.sparkline .line')].filter(line => line.getTotalLength() > 50).length"
        ),
        14
    );
    browser.assert_fits_a_phone();

    browser.click(NAMES);
    assert_eq!(browser.text("h1"), "shop/checkout");
    assert_contains(&browser.text(".sentence"), "holding itself down");
    assert_contains(&browser.text("#evidence"), "Retries turn");
    assert_contains(&browser.text("#advice .steps"), "To drain the queue, admit");
    assert_eq!(browser.texts("#history h3"), ["State", "Load", "Mean latency", "Utilization"]);
    let height =
        |state| browser.eval(&format!("document.querySelector('.visit.{state}').getBoundingClientRect().top")).as_f64();
    assert!(height("sustaining_failure") > height("healthy"), "the storm lies below the calm in the plot");
    assert_contains(&browser.text("#diagnosis"), "a retry storm");
    browser.click("#copy-command");
    assert_eq!(
        browser.eval("getSelection().toString()"),
        "separatrix recover --prometheus=URL --gateway=edge shop/checkout"
    );
    browser.click("#copy");
    assert_contains(browser.eval("getSelection().toString()").as_str().unwrap(), "limit_req zone=");
    browser.assert_fits_a_phone();

    let is_dark = "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).every(part => part < 50)";
    for (scheme, expected) in [("light", false), ("dark", true)] {
        browser.prefer(scheme);
        assert_eq!(browser.eval(is_dark), expected);
    }
    let from_outside =
        "performance.getEntriesByType('resource').filter(one => !one.name.startsWith(location.origin)).length";
    assert_eq!(browser.eval(from_outside), 0);
    charts_read_out_any_step_and_a_refresh_loses_nothing(&browser);
    browser.click("#diagnosis a");
    assert_eq!(browser.text(":target"), "client_retries");
    assert_eq!(browser.text("#separatrixsustainingfailure"), "SeparatrixSustainingFailure");
    browser.assert_fits_a_phone();
    browser.assert_quiet_console();
}

/// On the page of a route in a storm.
fn charts_read_out_any_step_and_a_refresh_loses_nothing(browser: &Browser) {
    assert_contains(&browser.text("#readout"), "wait in the jam");
    assert_contains(&browser.text("#vintage"), "held over from");
    let place = || browser.eval("document.getElementById('step').valueAsNumber").as_i64().unwrap();
    for pointer in ["mouse", "touch"] {
        browser.press(".pair .plot", pointer);
        let middle = place();
        browser.type_in("#step", LEFT);
        assert_eq!(place(), middle - 1, "{pointer}");
    }
    let readout = browser.text("#readout");
    assert!(readout.contains("Healthy · goodput") && browser.texts(".cursor.shown").len() == 3, "{readout}");

    // The word is in a sentence whose numbers change, as they are made to here.
    browser.eval(
        "(text => {text.replaceData(text.length - 20, 0, '7'); getSelection().setBaseAndExtent(text, 6, text, 13)})\
         (document.querySelector('.sentence').firstChild)",
    );
    let tampered = browser.text(".sentence");
    browser.eval("document.dispatchEvent(new Event('visibilitychange'))");
    wait_until("a refresh", || browser.text(".sentence") != tampered);
    assert_eq!(browser.eval("[getSelection().toString(), document.activeElement.id]"), json!(["holding", "step"]));
    assert_eq!(browser.text("#readout"), readout);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn filters_add_up_and_a_lost_gateway_keeps_its_last_state() {
    let (browser, scratch, fleets) = (Browser::start(), Scratch::new(), [["cart", "pay"]; 14].map(Fleet::start));
    let flags =
        (fleets.iter().zip('a'..)).map(|(fleet, name)| fleet.flag().replace("edge", &format!("gateway-{name}")));
    let config = scratch
        .write("config.yaml", format!("{FAST_CONFIG}routes: [{{match: {{route: .*pay}}, labels: {{team: bank}}}}]"));
    let flags: Vec<String> = flags.chain([format!("--config={config}")]).collect();
    let daemon = Daemon::start(&["run"].into_iter().chain(flags.iter().map(String::as_str)).collect::<Vec<_>>());
    let open = |query: &str| browser.open(&format!("http://{}/{query}", daemon.address));
    let count = |state: &str| {
        daemon.verdicts()["routes"].as_array().unwrap().iter().filter(|row| row["state"] == state).count()
    };
    wait_until("verdicts", || count("healthy") == 28);
    fleets[13].start_failing();
    wait_until("the failure", || count("degraded") == 2);

    open("?state=Degraded&colour=red");
    assert_eq!(browser.text("h1"), "2 matching routes are degraded");
    assert_contains(&browser.text("#ignored"), "colour=red");
    browser.type_in("#search input", &format!("nope{ENTER}"));
    wait_until("the search", || browser.text("h1") == "No route in “Degraded” matches");
    assert_eq!(browser.eval("document.activeElement.name"), "q");
    browser.click("#show-all");
    assert_eq!(browser.texts(NAMES).len(), 28);

    open("?team=bank");
    browser.click(".gateways a:nth-child(2)");
    assert_eq!([browser.text("h1"), browser.text(NAMES)], ["1 matching route is healthy", "shop/pay"]);
    assert_contains(&browser.text(".narrowed"), "2 other routes are degraded");
    open("?gateway=gateway-a&route=shop/nope");
    assert_eq!(browser.text("h1"), "No such route");

    fleets[13].set_up(false);
    wait_until("the silence", || count("unknown") == 2);
    open("");
    assert_eq!(browser.text("h1"), "2 routes are out of sight, last seen failing");
    assert_eq!(
        [&browser.texts(".gateways a")[0], &browser.texts(".routes strong")[0]],
        ["gateway-n", "Last seen: Degraded."]
    );
    browser.assert_fits_a_phone();
    browser.resize(320);
    let bottom = browser.eval("document.querySelector('.routes .name a').getBoundingClientRect().bottom");
    assert!(bottom.as_f64().unwrap() < 480.0, "the worst route is on a small phone's first screen: {bottom}");
    browser.type_in(".skip", ENTER);
    assert_eq!(browser.eval("document.activeElement.id"), "routes");

    browser.click(NAMES);
    browser.click("#runbook a");
    assert_eq!(browser.text(":target"), "unknown");
    open("runbooks/#recovering");
    assert_eq!(browser.text(":target"), "recovering");
    browser.assert_quiet_console();
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn behind_a_prefix_hostile_names_stay_text_and_staleness_shows() {
    const MARKUP: &str = "</title></script><img src=x onerror=\"document.title='run'\">'&route=#%";
    let (browser, scratch, long) = (Browser::start(), Scratch::new(), "w".repeat(300));
    let fleet = Fleet::start(["cart", HOSTILE_NAME, MARKUP, &long]);
    let config = format!(
        "{FAST_CONFIG}external_url: http://127.0.0.1/ops/sx/\n\
         routes: [{{match: {{route: '.*title.*'}}, pool: {MARKUP:?}, labels: {{team: {MARKUP:?}}}}}]"
    );
    let daemon = Daemon::start(&["run", &fleet.flag(), "--config", &scratch.write("config.yaml", config)]);
    wait_for_healthy(&daemon, "shop/cart");
    let home = format!("http://{}/ops/sx", daemon.address);

    for (typed, name) in [("FORGED", HOSTILE_NAME), ("www", &long), ("<IMG src", MARKUP)] {
        browser.open(&home);
        browser.type_in("#search input", typed);
        wait_until("the search", || browser.texts(NAMES) == [format!("shop/{name}")]);
        browser.assert_fits_a_phone();
        browser.click(NAMES);
        assert_eq!(browser.text("h1"), format!("shop/{name}"));
        assert_eq!(
            browser.eval("[location.pathname, document.querySelectorAll('img, b, script').length]"),
            json!(["/ops/sx", 1])
        );
        browser.assert_fits_a_phone();
    }
    assert_eq!(browser.text(".tag"), format!("team: {MARKUP}"));
    assert_eq!(browser.eval("document.querySelector('.top nav a[data-beside]').href"), format!("{home}/runbooks"));
    browser.click(".whose a");
    assert_eq!(browser.texts(NAMES), [format!("shop/{MARKUP}")]);
    browser.assert_quiet_console();

    fleet.set_up(false);
    wait_until("the page to refresh itself", || browser.text(".notice").contains("The data is stale"));
    assert_eq!(
        (browser.text("h1"), browser.text(".routes .badge")),
        ("1 matching route is out of sight".into(), "Unknown".into())
    );
    browser.click(NAMES);
    assert_contains(&browser.text("#last-seen"), "Healthy");
    daemon.terminate();
    wait_until("the page to miss the daemon", || browser.text("#unreachable").contains("This page is stale"));
    assert_eq!(browser.eval("document.title"), "Stale · separatrix");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn ten_thousand_routes_make_no_larger_a_page() {
    let (browser, fleet) = (Browser::start(), Fleet::start((0..10_000).map(|index| format!("r{index:04}"))));
    let daemon = Daemon::start(&["run", &fleet.flag()]);
    wait_until("every route", || daemon.page("/api/v1/verdicts?limit=0").contains("\"total\":10000"));
    browser.open(&format!("http://{}/", daemon.address));
    assert_eq!(browser.text(".pages span"), "1 to 50 of 10000");
    assert!(browser.eval("document.querySelectorAll('*').length").as_u64().unwrap() < 2000);
    browser.click("a[rel=next]");
    assert_eq!(browser.texts(NAMES)[0], "shop/r0050");
    browser.type_in("#search input", "r9876");
    wait_until("the search", || browser.texts(NAMES) == ["shop/r9876"]);
    browser.open(&format!("http://{}/?q=r00&offset=500", daemon.address));
    assert_eq!(browser.text(".pages span"), "51 to 100 of 100", "a page past the end is the last");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_capacity_view_has_the_fullest_first_with_its_bottleneck() {
    let (browser, daemon) = (Browser::start(), Daemon::start(&["demo"]));
    browser.open(&format!("http://{}/?state=healthy,near_separatrix&order=utilization", daemon.address));

    assert_eq!(browser.texts(NAMES), ["shop/search", "shop/catalog"]);
    assert_contains(&browser.text(".routes .name"), "Replicas ready: 4. Bottleneck: connection pool.");
    assert_contains(&browser.text(".routes .name"), "would not survive losing one of its 4 replicas");
    browser.assert_fits_a_phone();
}
